GOLANGCI_LINT_VERSION := v2.12.2
GOLANGCI_LINT := $(DEV_CACHE)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
ACTIONLINT_VERSION := v1.7.12
ACTIONLINT := $(DEV_CACHE)/actionlint-$(ACTIONLINT_VERSION)/actionlint
# The tag gpu cannot be built together with cuda.
LINT_TAGS := abi,clang,cuda,emulator,install,jax,numpy,outside
# These need a newer Go than golangci-lint is built with, so they get only go vet and gofmt.
NEWEST_GO_MODULES := ./interop/goxla/ ./examples/train/fit/
GO_MODULES = $(filter-out $(NEWEST_GO_MODULES),$(dir $(shell find . -name go.mod -not -path './build/*')))

.PHONY: lint lint-go lint-workflows

lint: lint-go lint-python lint-workflows ## Run go vet, golangci-lint, ruff, mypy and actionlint

# The linters open the source files that their cache and cgo's output name, so neither may come from another
# checkout. With -trimpath, Go would share cgo's output between checkouts.
lint-go: export GOLANGCI_LINT_CACHE := $(CURDIR)/build/lint-cache
lint-go: export CGO_CFLAGS := -DXLACALL_UNOPTIMIZED
lint-go: generate-test-kernels $(GOLANGCI_LINT) $(CPP_JAX)/ready
	export GOTOOLCHAIN=$(NEWEST_GO); for module in $(NEWEST_GO_MODULES); do \
		$(GO) mod tidy -C "$$module" -diff && $(GO) vet -C "$$module" ./... && ! gofmt -l "$$module" | grep . || exit; \
	done
	export GOFLAGS="$$($(GO) env GOFLAGS) -trimpath=false"; status=0; for module in $(GO_MODULES); do \
		echo "linting $$module" && (cd "$$module" && { test "$$module" != ./interop/cpp/ || export $(CPP_ENV); } && \
			packages=./... && { test "$$module" != ./ || packages="./... $(TEST_KERNELS) ./tests/gpukernels/library"; } && \
			$(GO) mod tidy -diff && $(GO) vet -tags $(LINT_TAGS) $$packages && \
			"$(GOLANGCI_LINT)" run --config "$(CURDIR)/.golangci.yml" --build-tags $(LINT_TAGS) $$packages) || status=1; \
	done; \
	"$(GOLANGCI_LINT)" run --build-tags gpu $$(git grep -l '^//go:build gpu' -- '*.go' | xargs dirname | sort -u) && exit $$status

$(GOLANGCI_LINT):
	GOBIN="$(@D)" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

lint-workflows: $(ACTIONLINT)
	"$(ACTIONLINT)" .github/workflows/*.yml

$(ACTIONLINT):
	GOBIN="$(@D)" $(GO) install github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION)
