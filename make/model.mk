# Hugging Face's clients, kept apart from the JAX that uses them.
MODEL_HUB := $(DEV_CACHE)/hub-2.8.0
MODEL_PYTHON := PYTHONPATH="$(CURDIR)/python/src:$(MODEL_HUB)" "$(JAX_REFERENCE)/bin/python" -B
MODEL_EXPORTER := $(wildcard python/src/xlacall/*.py)

.PHONY: example-embed example-generate example-train test-goxla

example-embed: plugin build/minilm/xlacall.json ## Export all-MiniLM-L6-v2 (90 MB), call it from Go at several sizes, and compare with JAX
	$(MODEL_PYTHON) examples/embed/check_minilm.py $(GO) run ./examples/embed build/minilm

example-generate: plugin build/distilgpt2/greedy.json ## Export distilgpt2 (350 MB), serve it from Go, and compare its tokens with JAX's
	$(GO) test -C examples/generate -count=1 -v .

# go-xla needs a newer Go than xlacall does.
example-train: plugin ## Train a small network in Go alone, with go-xla's builder and the derivatives of Go kernels
	GOTOOLCHAIN=$(NEWEST_GO) $(GO) test -C examples/train/fit -count=1 .
	GOTOOLCHAIN=$(NEWEST_GO) $(GO) run -C examples/train/fit .

test-goxla: plugin ## Call handlers from programs that GoMLX's go-xla builds or runs
	GOTOOLCHAIN=$(NEWEST_GO) $(GO) test -C interop/goxla ./...

bench-setup: build/minilm/xlacall.json

build/minilm/xlacall.json: $(wildcard examples/embed/*.py) $(MODEL_EXPORTER) | $(MODEL_HUB)/ready
	$(MODEL_PYTHON) examples/embed/export_minilm.py $(@D)

build/distilgpt2/greedy.json: $(wildcard examples/generate/*.py) $(MODEL_EXPORTER) | $(MODEL_HUB)/ready
	$(MODEL_PYTHON) examples/generate/export_gpt2.py $(@D)

$(MODEL_HUB)/ready: | $(JAX_REFERENCE)/ready
	"$(JAX_REFERENCE)/bin/python" -m pip --quiet --disable-pip-version-check install --upgrade --target "$(@D)" \
		huggingface_hub==2.8.0 safetensors==0.8.0 tokenizers==1.0.0
	touch "$@"
