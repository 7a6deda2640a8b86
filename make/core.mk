# The newest Go on which internal/execution may stop a Goexit: see goexit_tested.go there.
NEWEST_GO := go1.27.3
CORE_TESTS := 'Goexit|Reentry|Refused|Labels|APool|LeftBehind|Subnormals|Async'

.PHONY: test-newest-go generate-exported

test-newest-go: plugin ## Test the core on the newest Go that it supports in full
	GOTOOLCHAIN=$(NEWEST_GO) $(GO) test -vet=off ./internal/execution
	GOTOOLCHAIN=$(NEWEST_GO) $(GO) test -vet=off -run $(CORE_TESTS) ./xlaffi

generate-exported: $(JAX_REFERENCE)/ready ## Export the programs of tests/exported again
	PYTHONPATH=python/src "$(JAX_REFERENCE)/bin/python" -B tests/exported/generate.py
