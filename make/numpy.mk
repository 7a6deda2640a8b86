NUMPY_VENV := $(DEV_CACHE)/numpy-2.4.6

.PHONY: test-numpy

test-numpy: $(NUMPY_VENV)/ready ## Check the element types and .npy files against NumPy and ml_dtypes
	XLACALL_NUMPY_PYTHON="$(NUMPY_VENV)/bin/python" $(GO) test -vet=off -tags numpy ./pjrt/dtype ./pjrt/npy

$(NUMPY_VENV)/ready:
	$(PYTHON) -m venv "$(NUMPY_VENV)"
	"$(NUMPY_VENV)/bin/python" -m pip install --quiet numpy==2.4.6 ml_dtypes==0.7.0
	touch "$@"

.PHONY: test-dlpack

test-dlpack: plugin $(NUMPY_VENV)/ready ## Check DLPack against NumPy's from_dlpack, on the CPU plugin
	XLACALL_NUMPY_PYTHON="$(NUMPY_VENV)/bin/python" $(GO) test -vet=off -count=1 -tags numpy ./xlaffi/dlpack
