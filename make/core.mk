# The newest Go on which internal/execution may stop a Goexit: see goexit_proven.go there.
NEWEST_GO := go1.27.3
CORE_TESTS := 'Goexit|Reentry|Refused|Labels|APool|LeftBehind|Subnormals|Async'
# These two are limits of Go and of XLA, which docs/limits.md states.
STATED_LIMITS := 'TestIterPullInHandler|TestOneReplicaOutOfMemory'

# Runs the tests in a folder of ../shared, from a module outside the checkout.
shared_tests = module=$$(mktemp -d) && trap 'rm -rf "$$module"' EXIT && cp ../shared/$(1)/*.go go.sum "$$module" && cd "$$module" && \
	$(GO) mod init $(1) 2>/dev/null && $(GO) mod edit -replace "github.com/xlacall/xlacall=$(CURDIR)" && \
	$(GO) get github.com/xlacall/xlacall@v0.0.0 && $(GO) test -mod=mod -count=1 -vet=off

.PHONY: test-newest-go test-safe-goexit test-faults test-compiler generate-exported

test-newest-go: plugin ## Test the core on the newest Go that it supports in full
	GOTOOLCHAIN=$(NEWEST_GO) $(GO) test -vet=off ./internal/execution
	GOTOOLCHAIN=$(NEWEST_GO) $(GO) test -vet=off -run $(CORE_TESTS) ./xlaffi

test-safe-goexit: plugin ## Test the core as it is built on a Go that is newer still
	$(GO) test -vet=off -tags xlacall_safe ./internal/execution
	$(GO) test -vet=off -tags xlacall_safe -run $(CORE_TESTS) ./xlaffi

test-faults: plugin ## Run the tests of known faults in ../shared, from a module outside the checkout
	$(call shared_tests,faults) -skip $(STATED_LIMITS) .

test-compiler: ## Do the same with the known faults of the kernel compiler
	$(GO) build -o build/xlacall ./cmd/xlacall
	export XLACALL="$(CURDIR)/build/xlacall" && $(call shared_tests,compiler) -timeout 30m .

generate-exported: $(JAX_REFERENCE)/ready ## Export the programs of tests/exported again
	PYTHONPATH=python/src "$(JAX_REFERENCE)/bin/python" -B tests/exported/generate.py
