# Between them, these wheels have every FFI version, and PJRT 0.72, 0.81 and 0.115.
ABI_PACKAGES := tensorflow-cpu==2.20.0 xla-cpu-pjrt==0.0.1 tensorflow-cpu==2.22.0 \
	jaxlib==0.8.1 jaxlib==0.10.2 jaxlib==0.12.1 jaxlib==0.12.2
ABI_HEADERS := $(DEV_CACHE)/headers

.PHONY: test-abi

test-abi: ## Compare our C and Go structs with XLA's own headers (downloads 0.9 GB once)
	$(PYTHON) tests/abilayout/fetch_headers.py "$(ABI_HEADERS)" $(ABI_PACKAGES)
	XLACALL_HEADER_PACKAGES="$(ABI_PACKAGES)" $(GO) test -count=1 -tags abi ./tests/abilayout
