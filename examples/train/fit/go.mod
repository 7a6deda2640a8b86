module github.com/xlacall/xlacall/examples/train/fit

go 1.27

require (
	github.com/gomlx/compute v0.1.45
	github.com/gomlx/go-xla v0.4.45
	github.com/stretchr/testify v1.12.1
	github.com/xlacall/xlacall v0.0.0
	github.com/xlacall/xlacall/interop/goxla v0.0.0
)

require (
	github.com/google/flatbuffers v26.12.11+incompatible // indirect
	github.com/pkg/errors v0.9.1 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/exp v0.0.0-20261211212107-2c960c75c82f // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace (
	github.com/xlacall/xlacall => ../../..
	github.com/xlacall/xlacall/interop/goxla => ../../../interop/goxla
)
