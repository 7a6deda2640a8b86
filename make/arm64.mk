ARM64_ROOT ?= /usr/aarch64-linux-gnu
ARM64_CC ?= aarch64-linux-gnu-gcc
ARM64_EMULATOR ?= qemu-aarch64
# The tests start their own child processes through XLACALL_TEST_EMULATOR, so the kernel need not know of the emulator.
ARM64_RUN := QEMU_LD_PREFIX="$(ARM64_ROOT)" XLACALL_TEST_EMULATOR="$(ARM64_EMULATOR)"
ARM64_GO := $(ARM64_RUN) GOARCH=arm64 CGO_ENABLED=1 CC="$(ARM64_CC)" $(GO)
# XLA compiles slowly under the emulator, so of the large packages only what can differ by architecture runs.
ARM64_TESTS := 'IEEE|Subnormals|NoSignal|Goexit|ReentryIs|InReplicas|OfEveryKindArrive|EveryElementTypePasses|SubByteElements|AsyncCallsOfOne|ExampleClient_Deserialize'
ARM64_TEST := $(ARM64_GO) test -exec "$(ARM64_EMULATOR)" -vet=off -timeout 30m

.PHONY: test-arm64

test-arm64: ## Run the core tests and random kernels for arm64 under an emulator, on the real arm64 plugin
	@command -v "$(ARM64_EMULATOR)" >/dev/null && command -v "$(ARM64_CC)" >/dev/null || { \
		echo "test-arm64 needs: apt-get install qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross libstdc++6-arm64-cross" >&2; exit 1; }
	$(ARM64_GO) run -exec "$(ARM64_EMULATOR)" ./cmd/xlacall install cpu --quiet
	$(ARM64_TEST) ./internal/execution ./internal/cshim ./examples/customcall
	$(ARM64_TEST) -run $(ARM64_TESTS) ./pjrt ./xlaffi
	$(ARM64_RUN) ARM64_CC="$(ARM64_CC)" $(GO) test -count=1 -vet=off -timeout 30m -tags emulator -run OnARM64 ./tests/kernels -functions 6
