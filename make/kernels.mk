.PHONY: generate-kernels generate-test-kernels test-tutorial test-kernels-compilers test-kernels-sanitizers soak-kernels example-kernel example-fit

KERNEL_FOLDERS = $(sort $(TEST_KERNELS) $(patsubst %/kernels_gen.go,%,$(shell find . -name kernels_gen.go)))
random_kernels = $(GO) test ./tests/kernels -count 1 -timeout 60m -run TestRandomFunctions

generate-kernels: ## Regenerate all compiled kernels in the checkout
	$(GO) run ./internal/kernel/compiler/bootstrap $(KERNEL_FOLDERS)

generate-test-kernels: ## Generate the kernels of the tests, which are not committed
	$(GO) run ./internal/kernel/compiler/bootstrap $(TEST_KERNELS)

# Verbose, so that it says so if it skips the contract for lack of ../shared.
test-tutorial: plugin $(JAX_REFERENCE)/ready ## Follow the tutorial, and run the contract's kernels, outside the checkout
	PATH="$(JAX_REFERENCE)/bin:$$PATH" $(GO) test -tags outside -count 1 -timeout 30m -v ./tests/tutorial

example-kernel: $(JAX_REFERENCE)/ready ## Call a compiled kernel from JAX
	$(GO) build -buildmode=c-shared -o build/kernel.so ./examples/kernel
	PYTHONPATH=python/src "$(JAX_REFERENCE)/bin/python" examples/kernel/call.py build/kernel.so

example-fit: $(JAX_REFERENCE)/ready ## Fit a differential equation to data, from Go and then from JAX
	$(GO) run ./examples/fit | grep 'rate 0.9000 and the capacity 2.5000'
	$(GO) build -buildmode=c-shared -o build/fit.so ./examples/fit
	PYTHONPATH=python/src "$(JAX_REFERENCE)/bin/python" examples/fit/fit.py build/fit.so

test-kernels-compilers: generate-test-kernels ## Test generated C under clang and without AVX, and compile it for arm64 (needs clang)
	CC=clang $(random_kernels) -seed 2 -functions 12
	$(GO) test -count 1 -tags clang -run TestOptionsThatChangeArithmetic ./tests/kernels
	for setting in cpu.avx512f=off cpu.avx2=off; do GODEBUG=$$setting $(GO) test -count 1 -run 'Forms|Known|Halves' ./tests/kernels/zoo || exit; done
	for file in tests/kernels/zoo/kernels_gen.c internal/cshim/kernelcall/kernelcall.c; do \
		clang --target=aarch64-linux-gnu -ffreestanding -O2 -Werror -c -o /dev/null $$file || exit; \
	done

test-kernels-sanitizers: ## Run random generated C under AddressSanitizer and UBSan
	$(random_kernels) -seed 3 -functions 6 -sanitize

soak-kernels: ## Compare 600 random functions with Go
	for seed in 10 11 12 13 14 15; do $(random_kernels) -seed $$seed -functions 100 || exit; done
