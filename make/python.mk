# One jaxlib of each XLA FFI version from 0.1 to 0.6, and two of 0.3, whose hosts differ in how they give state.
JAX_OLDEST := 0.6.2
JAX_NEWEST := 0.12.2
JAX_VERSIONS := $(JAX_OLDEST) 0.8.1 0.9.2 0.10.2 0.11.2 0.12.1 $(JAX_NEWEST)
JAX_UNSUPPORTED := 0.5.3
JAX_EXAMPLE := 0.10.2
TWINE_VERSION := 7.0.0
TWINE := $(DEV_CACHE)/twine-$(TWINE_VERSION)/bin/twine

go_library = $(GO) build -buildmode=c-shared
jax_python = $(DEV_CACHE)/jax-$(1)/bin/python
jax_pip = "$(call jax_python,$(1))" -m pip --quiet --disable-pip-version-check
jax_pytest = "$(call jax_python,$(1))" -m pytest --quiet $(PYTEST_FLAGS)
jax_python_minors = $(if $(filter 0.11.% 0.12.%,$(1)),12 14,11 13)

JAX_TESTS := $(addprefix test-jax-,$(JAX_VERSIONS))
JAX_INSTALLS := $(addprefix install-python-,$(JAX_VERSIONS))

.PHONY: test-jax test-jax-all test-jax-unsupported test-wheel lint-python wheel jax-test-programs
.PHONY: example-jax example-neighbors example-kepler $(JAX_TESTS) $(JAX_INSTALLS)

test-jax: test-jax-$(JAX_OLDEST) test-jax-$(JAX_NEWEST) test-jax-unsupported ## Test the Python package on the oldest and newest jaxlib

test-jax-all: $(JAX_TESTS) test-jax-unsupported ## Test it on a jaxlib of every FFI version, with one build of the library

$(JAX_TESTS): test-jax-%: install-python-% jax-test-programs
	$(call jax_pytest,$*) python/tests

# pip would upgrade this JAX, so the package comes from its source folder.
test-jax-unsupported: $(DEV_CACHE)/jax-$(JAX_UNSUPPORTED)/ready jax-test-programs
	PYTHONPATH=python/src $(call jax_pytest,$(JAX_UNSUPPORTED)) python/tests/unsupported_host.py

test-wheel: wheel $(DEV_CACHE)/jax-$(JAX_OLDEST)/ready $(TWINE) jax-test-programs ## Check our wheels for publishing, and run the JAX example from one
	rm -rf build/wheels && build/tests/xlacall wheel ./examples/kepler -o build/wheels >/dev/null
	"$(TWINE)" check --strict "$(DIST)"/xlacall-*.whl build/wheels/*.whl
	"$(dir $(TWINE))python" python/tests/publishable.py "$(DIST)"/xlacall-*.whl build/wheels/*.whl
	$(call jax_pip,$(JAX_OLDEST)) install --force-reinstall --no-deps "$(DIST)"/xlacall-*.whl
	$(call jax_pytest,$(JAX_OLDEST)) python/tests/test_example.py -k trained

lint-python: $(DEV_CACHE)/jax-$(JAX_NEWEST)/linters-ready ## Run ruff and mypy --strict
	"$(call jax_python,$(JAX_NEWEST))" -m ruff check --no-cache .
	"$(call jax_python,$(JAX_NEWEST))" -m ruff format --no-cache --check .
	"$(call jax_python,$(JAX_NEWEST))" -m mypy --strict --cache-dir "$(DEV_CACHE)/mypy" python/src examples benchmarks/worker tests/abilayout tests/exported tests/gpubundle

wheel: $(DEV_CACHE)/jax-$(JAX_OLDEST)/ready ## Build the Python package into dist/
	rm -f "$(DIST)"/xlacall-*.whl
	$(call jax_pip,$(JAX_OLDEST)) wheel --no-deps --wheel-dir "$(DIST)" ./python

example-jax: install-python-$(JAX_EXAMPLE) plugin ## Train a model in JAX with a Go kernel, then serve it from Go
	$(go_library) -o build/jax/library.so ./examples/jax/library
	"$(call jax_python,$(JAX_EXAMPLE))" examples/jax/train.py build/jax/library.so build/jax/model
	$(GO) run ./examples/jax build/jax/model

example-neighbors: install-python-$(JAX_EXAMPLE) plugin ## Query a Go k-d tree from JAX, then serve that program from Go
	$(go_library) -o build/neighbors/search.so ./examples/neighbors/library
	"$(call jax_python,$(JAX_EXAMPLE))" examples/neighbors/query.py build/neighbors/search.so build/neighbors/model
	$(GO) run ./examples/neighbors build/neighbors/model

example-kepler: install-python-$(JAX_EXAMPLE) ## Fit an orbit in JAX, with Hessians of a solver in Go
	$(go_library) -o build/kepler/kepler.so ./examples/kepler
	"$(call jax_python,$(JAX_EXAMPLE))" examples/kepler/orbit.py build/kepler/kepler.so

jax-test-programs: plugin
	$(GO) run ./internal/kernel/compiler/bootstrap ./python/tests/libraries/generated
	for library in python/tests/libraries/* examples/jax/library examples/kepler; do \
		$(go_library) -o "build/tests/$${library##*/}.so" "./$$library" || exit; \
	done
	$(go_library) -o build/tests/search.so ./examples/neighbors/library
	$(go_library) -ldflags=-X=main.build=second -o build/tests/second-rebuilt.so ./python/tests/libraries/second
	$(GO) build -o build/tests/ ./cmd/xlacall ./examples/jax ./examples/neighbors ./python/tests/libraries/primitive

$(JAX_INSTALLS): install-python-%: $(DEV_CACHE)/jax-%/ready
	$(call jax_pip,$*) install ./python

$(DEV_CACHE)/jax-%/ready:
	python=$$(PYTHON="$(PYTHON)" make/find-python $(call jax_python_minors,$*)) && "$$python" -m venv "$(@D)"
	$(call jax_pip,$*) install jax==$* jaxlib==$* pytest==9.2.0
	touch "$@"

$(TWINE):
	python=$$(PYTHON="$(PYTHON)" make/find-python 11 14) && "$$python" -m venv "$(DEV_CACHE)/twine-$(TWINE_VERSION)"
	"$(@D)/python" -m pip --quiet --disable-pip-version-check install twine==$(TWINE_VERSION)

$(DEV_CACHE)/jax-$(JAX_NEWEST)/linters-ready: $(DEV_CACHE)/jax-$(JAX_NEWEST)/ready
	$(call jax_pip,$(JAX_NEWEST)) install ruff==0.17.8 mypy==2.5.0
	touch "$@"
