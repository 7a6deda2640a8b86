# jax.export's serialize() needs this package, which JAX does not bring.
FLATBUFFERS := $(DEV_CACHE)/flatbuffers-26.12.11

.PHONY: test-bytecode test-differential test-plugin

test-bytecode: $(JAX_REFERENCE)/ready $(DEV_CACHE)/jax-0.12.2/ready $(FLATBUFFERS)/ready ## Check the readers of bytecode and of serialized exports against what JAX writes
	PYTHONPATH="$(FLATBUFFERS)" $(GO) test -vet=off -count=1 -tags jax -run 'FromJAX' ./internal/program

test-differential: plugin $(JAX_REFERENCE)/ready ## Compare results with JAX's on NaN, infinities, signed zeros and extreme integers (SEED)
	$(GO) test -vet=off -count=1 -tags jax ./tests/differential

test-plugin: ## Run the tests that hold for any build of the CPU plugin, on the file PLUGIN
	@test -f "$(PLUGIN)" || { echo "name the plugin's file: make test-plugin PLUGIN=/path/to/plugin.so" >&2; exit 2; }
	XLACALL_CPU_PLUGIN="$(abspath $(PLUGIN))" XLACALL_TEST_OTHER_PLUGIN=1 $(GO) test -vet=off -count=1 ./pjrt ./xlaffi ./handlers/callback

$(FLATBUFFERS)/ready:
	$(PYTHON) -m pip install --quiet --upgrade --target "$(FLATBUFFERS)" flatbuffers==26.12.11
	touch "$@"
