OPENBLAS_ROOT := $(DEV_CACHE)/openblas
OPENBLAS_LIB = $(OPENBLAS_ROOT)/usr/lib/$(shell $(CC) -print-multiarch)

.PHONY: test-lapack-jaxlib test-lapack-portable bench-openblas generate-lapack

test-lapack-jaxlib: plugin $(JAX_REFERENCE)/ready ## Compare all 62 linear algebra targets with jaxlib, on fresh inputs (SEED, SIZE)
	cases=$$(mktemp -d) && trap 'rm -rf "$$cases"' EXIT && \
	"$(JAX_REFERENCE)/bin/python" handlers/lapack/testdata/jaxlib_cases.py "$$cases" --seed $(or $(SEED),0) --size $(or $(SIZE),11) && \
	XLACALL_JAX_CORPUS="$$cases" $(GO) test -vet=off -count=1 -run TestCorpus ./cmd/xlacall

test-lapack-portable: plugin ## Test the linear algebra as it is built where there is no assembly
	$(GO) test -vet=off -tags purego ./handlers/lapack/... && $(GO) test -vet=off -tags purego -run TestCorpus ./cmd/xlacall

generate-lapack: ## Regenerate the assembly and the compiled kernel of handlers/lapack
	$(GO) generate ./handlers/lapack/...

bench-openblas: plugin $(OPENBLAS_ROOT)/ready ## Time handlers/lapack with OpenBLAS behind blas64.Use (Debian or Ubuntu)
	CGO_LDFLAGS="-L$(OPENBLAS_LIB)/openblas-pthread -lopenblas -Wl,-rpath-link,$(OPENBLAS_LIB)" \
	LD_LIBRARY_PATH="$(OPENBLAS_LIB)/openblas-pthread:$(OPENBLAS_LIB)" $(GO) run -C benchmarks/openblas .

# The packages are unpacked, not installed, so the system's BLAS stays as it is. Some platforms have no libquadmath.
$(OPENBLAS_ROOT)/ready:
	mkdir -p "$(OPENBLAS_ROOT)"
	cd "$(OPENBLAS_ROOT)" && { apt-get download libopenblas-pthread-dev libopenblas0-pthread libgfortran5 || \
	  { echo "bench-openblas needs apt's package lists: run apt-get update" >&2; exit 1; }; } && \
	{ apt-get download libquadmath0 || true; } && for deb in *.deb; do dpkg-deb -x "$$deb" . && rm "$$deb" || exit 1; done
	touch "$@"
