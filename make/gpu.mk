JAX_CUDA_VERSION ?= 0.12.1
MOCK_CUDA := $(CURDIR)/build/mock-cuda
CUDA_LIBRARIES := $(DEV_CACHE)/cuda-$(JAX_CUDA_VERSION)
JAX_CUDA := $(DEV_CACHE)/jax-cuda-$(JAX_CUDA_VERSION)
GPU_LIBRARY := build/tests/gpu.so

# Put before a command, this runs it above the mock driver. The preloaded library hides the real CUDA runtime,
# which the plugin would find first. With line information a kernel keeps its PTX, which the mock interprets.
mock_flags = --xla_gpu_generate_line_info --xla_gpu_autotune_level=0
mock_libraries = LD_LIBRARY_PATH="$(MOCK_CUDA)" LD_PRELOAD=libcudart.so.13 XLACALL_MOCK_CUDA=1
ON_MOCK := $(mock_libraries) XLA_FLAGS="$(mock_flags)"
# The same as sm_90, with autotuning. A higher level, or timing without CUDA_LAUNCH_BLOCKING, needs kernels that have no PTX.
ON_MOCK_SM90 := $(mock_libraries) MOCK_CUDA_CAPABILITY=90 CUDA_LAUNCH_BLOCKING=1 XLA_FLAGS="--xla_gpu_generate_line_info --xla_gpu_autotune_level=1"
# ON_MOCK for Python with JAX, whose own copy of the plugin must be told where ptxas is.
JAX_ON_MOCK = XLA_FLAGS="$(mock_flags) --xla_gpu_cuda_data_dir=$$(dirname "$$($(GO) run ./cmd/xlacall install cuda --quiet)")/../nvidia/cu13" \
	$(mock_libraries) JAX_SKIP_CUDA_CONSTRAINTS_CHECK=1 PYTHONPATH="python/src:$(JAX_CUDA)" "$(call jax_python,$(JAX_CUDA_VERSION))"

.PHONY: test-cuda test-cuda-jax test-gpu have-gpu mock-cuda gpu-library

mock-cuda: $(MOCK_CUDA)/libcuda.so.1 ## Install the CUDA plugin, and build the mock of NVIDIA's driver
	$(GO) run ./cmd/xlacall install cuda --quiet

$(MOCK_CUDA)/libcuda.so.1: $(wildcard tests/mockcuda/driver/*)
	mkdir -p "$(@D)"
	$(CC) -O2 -g -Wall -Werror -shared -fPIC -pthread -Wl,-Bsymbolic -o "$@" $(filter %.c,$^) -ldl -lm
	for name in libnvidia-ml.so.1 libcudart.so.13 libcudnn.so.9 libnccl.so.2; do ln -sf libcuda.so.1 "$(@D)/$$name"; done

test-cuda: plugin mock-cuda test-cuda-jax ## Check the real CUDA plugin with no GPU: without a driver, and above the mock
	$(GO) test -vet=off -count=1 -tags cuda ./tests/gputest
	$(ON_MOCK) $(GO) test -vet=off -count=1 -tags gpu ./tests/gputest

test-cuda-jax: mock-cuda gpu-library $(JAX_CUDA)/ready ## Check JAX's CUDA backend above the mock
	$(JAX_ON_MOCK) tests/gputest/jax/checks.py $(GPU_LIBRARY)

gpu-library:
	$(GO) build -buildmode=c-shared -o $(GPU_LIBRARY) ./tests/gputest/jax/library

# The plugin finds CUDA's libraries relative to itself, so this uses the copy that is installed with them.
test-gpu: have-gpu gpu-library $(CUDA_LIBRARIES)/ready ## Run the same checks on an NVIDIA GPU
	XLACALL_CUDA_PLUGIN="$(CUDA_LIBRARIES)/jax_plugins/xla_cuda13/xla_cuda_plugin.so" \
	XLA_FLAGS="--xla_gpu_cuda_data_dir=$(CUDA_LIBRARIES)/nvidia/cu13" $(GO) test -vet=off -count=1 -tags gpu ./tests/gputest
	PYTHONPATH="python/src:$(CUDA_LIBRARIES)" "$(call jax_python,$(JAX_CUDA_VERSION))" tests/gputest/jax/checks.py $(GPU_LIBRARY)

have-gpu:
	@nvidia-smi --list-gpus 2>/dev/null | grep . || { \
		echo "test-gpu needs an NVIDIA GPU and a driver for CUDA 13, and nvidia-smi lists none; make test-cuda needs neither" >&2; exit 1; }

$(JAX_CUDA)/ready: $(DEV_CACHE)/jax-$(JAX_CUDA_VERSION)/ready
	$(call jax_pip,$(JAX_CUDA_VERSION)) install --upgrade --no-deps --target "$(@D)" jax-cuda13-plugin==$(JAX_CUDA_VERSION) jax-cuda13-pjrt==$(JAX_CUDA_VERSION)
	touch "$@"

$(CUDA_LIBRARIES)/ready: $(DEV_CACHE)/jax-$(JAX_CUDA_VERSION)/ready | have-gpu
	$(call jax_pip,$(JAX_CUDA_VERSION)) install --upgrade --only-binary=:all: --target "$(@D)" "jax-cuda13-plugin[with-cuda]==$(JAX_CUDA_VERSION)"
	touch "$@"
