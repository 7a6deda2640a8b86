GPU_KERNEL_PACKAGES := ./xlaffi/cuda ./tests/gpukernels
CUDA_HEADERS := $(DEV_CACHE)/cuda-runtime-13.0.96
GPU_BUNDLE := build/xlacall-gpu
GPU_BUNDLE_ARCHIVE = $(DIST)/xlacall-gpu.tar.gz
GPU_BUNDLE_LIMIT := 52428800
GPU_BUNDLE_JAX ?= 0.11.2
GPU_BUNDLE_SITE = $(DEV_CACHE)/jax-cuda-$(GPU_BUNDLE_JAX)

.PHONY: test-cuda-kernels gpu-bundle test-gpu-bundle

# These need the checkout, Go or the CPU plugin. The bundle has the other checks of kernels.
test-cuda-kernels: plugin generate-test-kernels mock-cuda $(CUDA_HEADERS)/ready ## Compile every kernel with NVRTC and ptxas, and run the generator's above the mock
	CUDA_INCLUDE="$(CUDA_HEADERS)/nvidia/cu13/include" $(GO) test -vet=off -count=1 -tags gpu ./internal/cshim/cuda ./internal/kernel/device
	$(ON_MOCK) $(GO) test -vet=off -count=1 -tags gpu -run OnTheGPU ./tests/kernels -functions 8
	$(ON_MOCK) $(GO) test -vet=off -count=1 -tags gpu ./tests/kernels/zoo ./tests/kernels/calls

$(CUDA_HEADERS)/ready:
	$(PYTHON) -m pip install --quiet --upgrade --no-deps --target "$(@D)" nvidia-cuda-runtime==13.0.96
	touch "$@"

gpu-bundle: generate-test-kernels ## Pack every GPU check and benchmark into dist/, for a machine with a GPU and JAX but no Go or network
	rm -rf $(GPU_BUNDLE)
	mkdir -p $(GPU_BUNDLE)/python/xlacall $(GPU_BUNDLE)/jax/gputest $(GPU_BUNDLE)/jax/gpukernels "$(DIST)"
	$(GO) test -c -vet=off -tags gpu -ldflags=-w -o $(GPU_BUNDLE)/go/ ./tests/gputest $(GPU_KERNEL_PACKAGES)
	$(GO) build -buildmode=c-shared -ldflags=-w -o $(GPU_BUNDLE)/jax/gputest/library.so ./tests/gputest/jax/library
	$(GO) build -buildmode=c-shared -ldflags=-w -o $(GPU_BUNDLE)/jax/gpukernels/library.so ./tests/gpukernels/library
	cp tests/gputest/jax/*.py $(GPU_BUNDLE)/jax/gputest
	cp tests/gpukernels/jax/*.py $(GPU_BUNDLE)/jax/gpukernels
	cp python/src/xlacall/*.py $(GPU_BUNDLE)/python/xlacall
	cp tests/gpubundle/*.py $(GPU_BUNDLE)
	tar -czf "$(GPU_BUNDLE_ARCHIVE)" -C $(dir $(GPU_BUNDLE)) $(notdir $(GPU_BUNDLE))
	test "$$(wc -c <"$(GPU_BUNDLE_ARCHIVE)")" -lt $(GPU_BUNDLE_LIMIT) || { echo "$(GPU_BUNDLE_ARCHIVE) exceeds 50 MiB" >&2; exit 1; }

# The bundle gets what a GPU machine has and no more: NVIDIA's files lie beside JAX's plugin, as pip puts them.
# The other checks run as sm_80, so this one runs as sm_90.
test-gpu-bundle: mock-cuda gpu-bundle ## Unpack the bundle, and run it above the mock with no Go and no cache
	$(MAKE) JAX_CUDA_VERSION=$(GPU_BUNDLE_JAX) "$(GPU_BUNDLE_SITE)/ready"
	ln -sfn "$$(dirname "$$($(GO) run ./cmd/xlacall install cuda --quiet)")/../nvidia" "$(GPU_BUNDLE_SITE)/nvidia"
	home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && tar -xzf "$(GPU_BUNDLE_ARCHIVE)" -C "$$home" && cd "$$home" && \
	env -i HOME="$$home" PATH="$$home" $(ON_MOCK_SM90) JAX_SKIP_CUDA_CONSTRAINTS_CHECK=1 PYTHONPATH="$(GPU_BUNDLE_SITE)" \
		"$(call jax_python,$(GPU_BUNDLE_JAX))" $(notdir $(GPU_BUNDLE))/run.py
