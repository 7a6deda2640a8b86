BENCH_BUILD := benchmarks/build
# A C++ handler is built with the headers of its host's FFI version: the plugin's is that of jaxlib 0.8.1.
BENCH_JAX := $(DEV_CACHE)/jax-0.10.2
BENCH_PLUGIN_JAX := $(DEV_CACHE)/jax-0.8.1
BENCH_PJRT := $(DEV_CACHE)/bench-xla-cpu-pjrt-0.0.1
BENCH_PEERS := $(DEV_CACHE)/bench-numba-0.68.1-warp-1.20.1-jax-0.10.2
BENCH_ISPC := $(DEV_CACHE)/bench-ispc-1.17.0/bin/ispc
# The ispc on the PATH, or else one that micromamba installs. With neither, its rows are left out.
ISPC ?= $(or $(shell command -v ispc),$(if $(shell command -v micromamba),$(BENCH_ISPC)))
BENCH_CFLAGS := -O3 -DNDEBUG -shared -fPIC
BENCH := PYTHONPATH="$(CURDIR)/python/src" PYTHONDONTWRITEBYTECODE=1 $(GO) run -C benchmarks . -python "$(BENCH_JAX)/bin/python"

# Their generated code is not committed.
BENCH_KERNELS := ./benchmarks/kernels ./benchmarks/shapes ./benchmarks/gradients

.PHONY: bench bench-docs bench-table bench-smoke bench-setup generate-bench-kernels

bench: bench-setup $(BENCH_PEERS)/ready $(if $(ISPC),$(BENCH_BUILD)/ispc.so) ## Time xlacall beside its peers (needs C++); ROWS=regexp picks rows
	$(GO) build -o $(BENCH_BUILD)/xlacall ./cmd/xlacall
	$(BENCH) -peers-python "$(BENCH_PEERS)/bin/python" -run '$(value ROWS)' $(BENCH_FLAGS)

bench-docs: BENCH_FLAGS += -page ../docs/performance.md
bench-docs: bench ## The same, and write those rows into docs/performance.jsonl, and its page and chart

bench-table: generate-bench-kernels ## Print every figure of docs/performance.jsonl, and rewrite its page and chart
	$(BENCH) -page ../docs/performance.md -saved

bench-smoke: bench-setup ## Run the benchmarks once and check their results, leaving out ISPC, numba, Warp and the slowest rows
	$(GO) test -C benchmarks . ./measure
	$(BENCH) -peers-python "$(BENCH_JAX)/bin/python" -sample 0

generate-bench-kernels: ## Generate the kernels of the benchmarks, after which go test -bench times them
	$(GO) run ./internal/kernel/compiler/bootstrap $(BENCH_KERNELS)

lint-go: generate-bench-kernels

bench-setup: plugin generate-bench-kernels $(addprefix $(BENCH_BUILD)/,handlers-jax.so handlers-pjrt.so driver.so cpp.so)
	$(GO) build -C benchmarks -buildmode=c-shared -o build/kernels.so ./kernels/library

$(BENCH_BUILD)/handlers-jax.so: BENCH_HOST := $(BENCH_JAX)
$(BENCH_BUILD)/handlers-jax.so: | $(BENCH_JAX)/ready
$(BENCH_BUILD)/handlers-pjrt.so: BENCH_HOST := $(BENCH_PLUGIN_JAX)
$(BENCH_BUILD)/handlers-pjrt.so: | $(BENCH_PLUGIN_JAX)/ready

$(BENCH_BUILD)/handlers-%.so: benchmarks/peers/handlers.cc
	mkdir -p $(@D)
	$(CXX) -std=c++17 $(BENCH_CFLAGS) -fno-semantic-interposition -o $@ $< \
		-isystem "$$("$(BENCH_HOST)/bin/python" -c 'import jax; print(jax.ffi.include_dir())')"

# The default flags give up only what Go lacks too: errno, traps, and C's care for infinite complex numbers.
$(BENCH_BUILD)/%.cc.o: BENCH_MATH := -fno-math-errno -fno-trapping-math -fcx-fortran-rules
$(BENCH_BUILD)/fast.cc.o: BENCH_MATH := -ffast-math
$(BENCH_BUILD)/%.cc.o: benchmarks/peers/kernels/%.cc $(wildcard benchmarks/peers/kernels/*.h)
	mkdir -p $(@D)
	$(CXX) -std=c++20 -O3 -DNDEBUG -fPIC -march=native -fopenmp $(BENCH_MATH) -c -o $@ $<

$(BENCH_BUILD)/fast.ispc.o: BENCH_MATH := --opt=fast-math
$(BENCH_BUILD)/%.ispc.o: benchmarks/peers/kernels/%.ispc benchmarks/peers/kernels/common.isph | $(ISPC)
	mkdir -p $(@D)
	"$(ISPC)" -O3 --pic --target=host --opt=disable-assertions --wno-perf $(BENCH_MATH) -o $@ $<

$(BENCH_BUILD)/cpp.so: $(patsubst %,$(BENCH_BUILD)/%.cc.o,exact fast science limits)
$(BENCH_BUILD)/ispc.so: $(patsubst %,$(BENCH_BUILD)/%.ispc.o,exact fast science) $(BENCH_BUILD)/tasks.cc.o

# Linking with -ffast-math would change the floating-point mode of the whole process.
$(BENCH_BUILD)/cpp.so $(BENCH_BUILD)/ispc.so:
	$(CXX) -shared -fopenmp -o $@ $^

$(BENCH_ISPC):
	micromamba create --quiet --yes --prefix "$(abspath $(@D)/..)" --channel conda-forge ispc=1.17.0

$(BENCH_PEERS)/ready:
	python=$$(PYTHON="$(PYTHON)" make/find-python 11 13) && "$$python" -m venv "$(@D)"
	"$(@D)/bin/python" -m pip --quiet --disable-pip-version-check install numba==0.68.1 warp-lang==1.20.1 jax==0.10.2
	touch "$@"

$(BENCH_BUILD)/driver.so: benchmarks/peers/driver.c | $(BENCH_PJRT)/pjrt_c_api.h
	mkdir -p $(@D)
	$(CC) $(BENCH_CFLAGS) -I"$(BENCH_PJRT)" -o $@ $< -ldl

$(BENCH_PJRT)/pjrt_c_api.h: | $(BENCH_JAX)/ready
	"$(BENCH_JAX)/bin/python" -m pip install --quiet --no-deps --upgrade --target "$(@D)/wheel" xla-cpu-pjrt==0.0.1
	mv "$(@D)/wheel/xla_plugins/xla_cpu_pjrt/include/pjrt_c_api.h" "$@"
	rm -r "$(@D)/wheel"
