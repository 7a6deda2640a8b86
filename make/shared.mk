# The cases of these targets lie beside the checkout, and are no part of the project.
SHARED ?= ../shared
# These two are limits of Go and of XLA, which docs/limits.md states.
STATED_LIMITS := 'TestIterPullInHandler|TestOneReplicaOutOfMemory'

# Runs the tests in a folder of ../shared, from a module outside the checkout.
shared_tests = module=$$(mktemp -d) && trap 'rm -rf "$$module"' EXIT && cp "$(SHARED)"/$(1)/*.go go.sum "$$module" && cd "$$module" && \
	$(GO) mod init $(1) 2>/dev/null && $(GO) mod edit -replace "github.com/xlacall/xlacall=$(CURDIR)" && \
	$(GO) get github.com/xlacall/xlacall@v0.0.0 && $(GO) test -mod=mod -count=1 -vet=off

.PHONY: test-faults test-compiler test-defaults

test-faults: plugin ## Run the tests of known faults in ../shared, from a module outside the checkout
	$(call shared_tests,faults) -skip $(STATED_LIMITS) .

test-compiler: ## Do the same with the known faults of the kernel compiler
	$(GO) build -o build/xlacall ./cmd/xlacall
	export XLACALL="$(CURDIR)/build/xlacall" && $(call shared_tests,compiler) -timeout 30m .

test-defaults: plugin $(MODEL_HUB)/ready ## Run the cases of careless use in ../shared; ONLY=regexp picks cases
	$(GO) build -o build/tests/ ./cmd/xlacall
	PYTHONPATH="$(CURDIR)/python/src:$(MODEL_HUB)" PYTHONDONTWRITEBYTECODE=1 PYTHON="$(JAX_REFERENCE)/bin/python" \
		XLACALL="$(CURDIR)/build/tests/xlacall" ONLY='$(value ONLY)' "$(SHARED)/defaults/run" "$(CURDIR)"
