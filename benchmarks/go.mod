module github.com/xlacall/xlacall/benchmarks

go 1.26.0

require (
	github.com/gomlx/go-xla v0.2.2
	github.com/stretchr/testify v1.12.1
	github.com/xlacall/xlacall v0.0.0
	golang.org/x/sys v0.51.0
	gonum.org/v1/gonum v0.17.0
)

require (
	github.com/go-logr/logr v1.4.3 // indirect
	github.com/google/flatbuffers v26.12.11+incompatible // indirect
	github.com/pkg/errors v0.9.1 // indirect
	github.com/x448/float16 v0.8.4 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/text v0.45.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
	k8s.io/klog/v2 v2.140.0 // indirect
)

replace github.com/xlacall/xlacall => ../
