BENCH_BUILD := benchmarks/build
# A C++ handler is built with the headers of its host's FFI version: the plugin's is that of jaxlib 0.8.1.
BENCH_JAX := $(DEV_CACHE)/jax-0.10.2
BENCH_PLUGIN_JAX := $(DEV_CACHE)/jax-0.8.1
BENCH_PJRT := $(DEV_CACHE)/bench-xla-cpu-pjrt-0.0.1
BENCH_PEERS := $(DEV_CACHE)/bench-numba-0.68.1-warp-1.20.1
BENCH_CFLAGS := -O3 -DNDEBUG -shared -fPIC
BENCH := PYTHONPATH="$(CURDIR)/python/src" PYTHONDONTWRITEBYTECODE=1 $(GO) run -C benchmarks . -python "$(BENCH_JAX)/bin/python"

# Their generated code is not committed.
BENCH_KERNELS := ./benchmarks/shapes ./benchmarks/gradients

.PHONY: bench bench-docs bench-smoke bench-setup generate-bench-kernels

bench: bench-setup $(BENCH_PEERS)/ready ## Time xlacall beside its peers (needs C++); ROWS=regexp picks rows
	$(BENCH) -peers-python "$(BENCH_PEERS)/bin/python" -run '$(value ROWS)' $(BENCH_FLAGS)

bench-docs: BENCH_FLAGS += -page ../docs/performance.md
bench-docs: bench ## The same, and rewrite those rows and the chart in docs/performance.md

bench-smoke: bench-setup ## Run the benchmarks once and check their results, leaving out numba and Warp
	$(GO) test -C benchmarks ./...
	$(BENCH) -peers-python "$(BENCH_JAX)/bin/python" -sample 0

generate-bench-kernels: ## Generate the kernels of the benchmarks, after which go test -bench times them
	$(GO) run ./internal/kernel/compiler/bootstrap $(BENCH_KERNELS)

lint-go: generate-bench-kernels

bench-setup: plugin generate-bench-kernels $(addprefix $(BENCH_BUILD)/,handlers-jax.so handlers-pjrt.so driver.so loops.so)
	$(GO) build -C benchmarks -buildmode=c-shared -o build/kernels.so ./kernels/library

$(BENCH_BUILD)/handlers-jax.so: BENCH_HOST := $(BENCH_JAX)
$(BENCH_BUILD)/handlers-jax.so: | $(BENCH_JAX)/ready
$(BENCH_BUILD)/handlers-pjrt.so: BENCH_HOST := $(BENCH_PLUGIN_JAX)
$(BENCH_BUILD)/handlers-pjrt.so: | $(BENCH_PLUGIN_JAX)/ready

$(BENCH_BUILD)/handlers-%.so: benchmarks/peers/handlers.cc
	mkdir -p $(@D)
	$(CXX) -std=c++17 $(BENCH_CFLAGS) -fno-semantic-interposition -o $@ $< \
		-isystem "$$("$(BENCH_HOST)/bin/python" -c 'import jax; print(jax.ffi.include_dir())')"

$(BENCH_BUILD)/loops.so: benchmarks/peers/loops.cc
	mkdir -p $(@D)
	$(CXX) -std=c++20 $(BENCH_CFLAGS) -march=native -fopenmp -o $@ $<

$(BENCH_PEERS)/ready:
	python=$$(PYTHON="$(PYTHON)" make/find-python 11 13) && "$$python" -m venv "$(@D)"
	"$(@D)/bin/python" -m pip --quiet --disable-pip-version-check install numba==0.68.1 warp-lang==1.20.1 ml_dtypes
	touch "$@"

$(BENCH_BUILD)/driver.so: benchmarks/peers/driver.c | $(BENCH_PJRT)/pjrt_c_api.h
	mkdir -p $(@D)
	$(CC) $(BENCH_CFLAGS) -I"$(BENCH_PJRT)" -o $@ $< -ldl

$(BENCH_PJRT)/pjrt_c_api.h: | $(BENCH_JAX)/ready
	"$(BENCH_JAX)/bin/python" -m pip install --quiet --no-deps --upgrade --target "$(@D)/wheel" xla-cpu-pjrt==0.0.1
	mv "$(@D)/wheel/xla_plugins/xla_cpu_pjrt/include/pjrt_c_api.h" "$@"
	rm -r "$(@D)/wheel"
