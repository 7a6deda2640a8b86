APIDIFF_VERSION := v0.0.0-20261121134650-e1094eeca1b5
APIDIFF := $(DEV_CACHE)/apidiff-$(APIDIFF_VERSION)/apidiff
# The latest release.
BASE ?= 0efeda9

.PHONY: apidiff

# apidiff succeeds whatever it finds, so its output decides.
apidiff: export CGO_CFLAGS := -DXLACALL_UNOPTIMIZED
apidiff: $(APIDIFF) ## Fail on a break of the Go API since the commit BASE that CHANGELOG.md does not name
	old=$$(mktemp -d) && trap 'rm -rf "$$old"' EXIT && module=$$($(GO) list -m) && \
	git archive --output="$$old/source.tar" "$(BASE)" && tar -xf "$$old/source.tar" -C "$$old" && \
	(cd "$$old" && "$(APIDIFF)" -m -w api "$$module") && \
	breaks=$$("$(APIDIFF)" -m -incompatible "$$old/api" "$$module" 2>"$$old/log" || { cat "$$old/log" >&2; exit 1; }) && \
	printf '%s\n' "$$breaks" | make/unnamed-breaks CHANGELOG.md

$(APIDIFF):
	GOBIN="$(@D)" $(GO) install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)
