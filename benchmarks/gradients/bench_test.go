package gradients

import (
	"testing"

	bench "github.com/xlacall/xlacall/benchmarks/kernelbench"
)

func BenchmarkKernel(b *testing.B) {
	f32, f64 := bench.Uniform[float32], bench.Uniform[float64]
	bench.Run(b, softDTWHandler, bench.Attrs{"gamma": 0.5}, f64(-2, 2, 16, 96, 5), f64(-2, 2, 16, 80, 5))
	bench.Run(b, lennardJonesHandler, bench.Attrs{"box": 8.8, "cutoff": 2.5}, bench.Filled(latticePart, 4, 512, 3), f64(1, 1), f64(1, 1))
	bench.Run(b, pendulumHandler, bench.Attrs{"dt": 0.005, "steps": 200}, f64(-0.8, 0.8, 128, 4), f64(0.5, 2, 128, 2), f64(0.7, 1.1, 2))
	bench.Run(b, gridSampleHandler, nil, f32(0, 1, 512, 512), f32(-1, 512, 262144, 2))
	films := bench.Filled(func(_ int, u float64) complex128 { return complex(1.3+u, 0.02*u) }, 21)
	bench.Run(b, layersHandler, nil, films, f64(40, 160, 21), f64(400, 800, 1024), f64(0, 1.2, 1024))
	bench.Run(b, logSumExpHandler, nil, f64(-3, 3, 262144))
	bench.Run(b, leastSquaresHandler, bench.Attrs{"points": 16392}, f64(-1, 1, 64))
	bench.Run(b, odeHandler, bench.Attrs{"steps": 100}, f64(0.5, 1.5, 1000))
	bench.Run(b, bundleHandler, nil, f64(-0.3, 0.3, 32768, 11), f64(2, 4, 32768, 3), f64(0, 1, 32768), f64(-1, 1, 32768, 2))
	bench.Run(b, lstmHandler, nil, f64(-1, 1, 2, 8, 14), f64(-1, 1, 3, 14), f64(-1, 1, 2, 2, 14), f64(0, 1, 1024, 14))
}

// latticePart is a coordinate of an atom near a site of a cubic lattice, 8 sites wide.
func latticePart(i int, u float64) float64 { return 1.1*float64(i/3>>(3*(i%3))&7) + 0.16*u }
