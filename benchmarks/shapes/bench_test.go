package shapes

import (
	"math"
	"testing"

	bench "github.com/xlacall/xlacall/benchmarks/kernelbench"
)

func BenchmarkKernel(b *testing.B) {
	f32, f64 := bench.Uniform[float32], bench.Uniform[float64]
	bench.Run(b, stencilHandler, nil, f32(0, 1, 1024, 1024))
	bench.Run(b, bodiesHandler, nil, f64(-2, 2, 1024, 3))
	bench.Run(b, smoothHandler, nil, f32(-1, 1, 256, 1024))
	steps := bench.Attrs{"dt": 0.005, "steps": 100}
	bench.Run(b, lorenzHandler, steps, f64(-10, 10, 4096, 3))
	bench.Run(b, lorenzUnrolledHandler, steps, f64(-10, 10, 4096, 3))
	bench.Run(b, nearestHandler, nil, f32(-1, 1, 16384, 8), f32(-1, 1, 32, 8))
	bench.Run(b, productHandler, nil, f32(-1, 1, 4096, 8, 8), f32(-1, 1, 8, 8))
	bench.Run(b, traceHandler, nil, bench.Filled(pixelRay, 256*256, 3), bench.Filled(scenePart, 16, 4))
	bench.Run(b, overRootHandler, nil, f32(-1, 1, 32768), f32(0.1, 4, 32768))
}

func pixelRay(i int, _ float64) float32 {
	ray := [3]float64{float64(i/3%256)/256 - 0.5, float64(i/3/256)/256 - 0.5, 1}
	return float32(ray[i%3] / math.Sqrt(ray[0]*ray[0]+ray[1]*ray[1]+1))
}

func scenePart(i int, u float64) float32 {
	return float32([4]float64{6*u - 3, 6*u - 3, 5 + 4*u, 0.4 + 0.6*u}[i%4])
}
