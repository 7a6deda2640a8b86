# The newest Go on which internal/execution may stop a Goexit: see goexit_tested.go there.
NEWEST_GO := go1.27.3
CORE_TESTS := 'Goexit|Reentry|Refused|Labels|APool|LeftBehind|Subnormals|Async'
FAULTS := ../shared/faults
# These two are limits of Go and of XLA, which docs/limits.md states.
STATED_LIMITS := 'TestIterPullInHandler|TestOneReplicaOutOfMemory'

.PHONY: test-newest-go test-faults generate-exported

test-newest-go: plugin ## Test the core on the newest Go that it supports in full
	GOTOOLCHAIN=$(NEWEST_GO) $(GO) test -vet=off ./internal/execution
	GOTOOLCHAIN=$(NEWEST_GO) $(GO) test -vet=off -run $(CORE_TESTS) ./xlaffi

test-faults: plugin ## Run the tests of known faults in ../shared, from a module outside the checkout
	module=$$(mktemp -d) && trap 'rm -rf "$$module"' EXIT && cp $(FAULTS)/*.go go.sum "$$module" && cd "$$module" && \
	$(GO) mod init faults 2>/dev/null && $(GO) mod edit -replace "github.com/xlacall/xlacall=$(CURDIR)" && \
	$(GO) get github.com/xlacall/xlacall@v0.0.0 && $(GO) test -mod=mod -count=1 -vet=off -skip $(STATED_LIMITS) .

generate-exported: $(JAX_REFERENCE)/ready ## Export the programs of tests/exported again
	PYTHONPATH=python/src "$(JAX_REFERENCE)/bin/python" -B tests/exported/generate.py
