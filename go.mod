module github.com/xlacall/xlacall

go 1.26.0

require (
	github.com/google/flatbuffers v26.12.11+incompatible
	github.com/stretchr/testify v1.12.1
	golang.org/x/exp v0.0.0-20261211212107-2c960c75c82f
	golang.org/x/sys v0.51.0
	golang.org/x/text v0.45.0
	golang.org/x/tools v0.54.0
	gonum.org/v1/gonum v0.17.0
	google.golang.org/protobuf v1.36.12
	pgregory.net/rapid v1.3.0
)

require (
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/mod v0.44.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
)

// These build only after make generate-test-kernels. TestUntrackedKernels in tests/kernels runs their tests.
ignore (
	./python/tests/libraries/generated
	./tests/gpukernels
	./tests/kernels/calls
	./tests/kernels/gradient
	./tests/kernels/zoo
)
