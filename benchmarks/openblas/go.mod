module github.com/xlacall/xlacall/benchmarks/openblas

go 1.26.0

require (
	github.com/xlacall/xlacall v0.0.0
	gonum.org/v1/gonum v0.17.0
	gonum.org/v1/netlib v0.0.0-20230729102104-8b8060e7531f
)

require (
	github.com/google/flatbuffers v26.12.11+incompatible // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace github.com/xlacall/xlacall => ../..
