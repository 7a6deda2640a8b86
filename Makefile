# Each target does its own set-up. What is downloaded goes to DEV_CACHE, outside the checkout.
GO ?= go
PYTHON ?= python3
DEV_CACHE ?= $(or $(XLACALL_DEV_CACHE),$(HOME)/.cache/xlacall-dev)
export XLACALL_DEV_CACHE := $(DEV_CACHE)
# The JAX whose results and programs ours are compared with.
JAX_REFERENCE := $(DEV_CACHE)/jax-0.10.2
# Their generated code is not committed, so go.mod keeps them out of ./...
TEST_KERNELS := ./python/tests/libraries/generated ./tests/gpukernels ./tests/kernels/calls ./tests/kernels/gradient ./tests/kernels/zoo
STRICT_PACKAGES := ./pjrt ./pjrt/install ./pjrt/model ./xlaffi ./xlaffi/dlpack ./xlaffi/trace ./xlaffi/xlaffitest \
	./handlers/callback ./handlers/lapack ./handlers/rmsnorm ./internal/execution ./internal/host/foreign ./internal/handle \
	./internal/lifetime ./tests/kernels/calls ./tests/kernels/zoo ./tests/soak ./tests/testplugin

.PHONY: help run plugin test test-race test-cgocheck test-strict

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | awk -F'\t' '{ printf "%-20s %s\n", $$1, $$2 }'

run: plugin ## Run the first example
	$(GO) run ./examples/customcall

plugin: ## Install the CPU plugin
	$(GO) run ./cmd/xlacall install cpu

# make lint runs go vet.
test: plugin ## Run the Go tests
	$(GO) test -vet=off -timeout 30m ./...

test-race: plugin generate-test-kernels ## Run them under the race detector
	$(GO) test -race -timeout 30m ./... $(TEST_KERNELS)

test-cgocheck: plugin ## Run them with full checks of the pointers that go to C
	GOEXPERIMENT=cgocheck2 $(GO) test -timeout 30m ./...

# One build serves both checks. The programs that tests build for themselves need neither.
test-strict: export CGO_CFLAGS := -O2 -g -DXLACALL_UNOPTIMIZED
test-strict: plugin generate-test-kernels ## Do both at once, for the packages that share memory with C or between goroutines
	GOEXPERIMENT=cgocheck2 $(GO) test -race -vet=off -timeout 30m -exec 'env -u GOEXPERIMENT' $(STRICT_PACKAGES)

include $(wildcard make/*.mk)
