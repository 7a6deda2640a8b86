// Package tables has variables that generated code cannot name, so that the generator computes them.
package tables

var (
	primes    []int32
	functions = []func(float64) float64{scaler(2), scaler(-3), func(x float64) float64 { return x * x }, scaler(0.5)}
)

func init() {
	for n := int32(3); len(primes) < 4; n += 2 {
		if n%3 != 0 {
			primes = append(primes, n)
		}
	}
}

func scaler(by float64) func(float64) float64 { return func(x float64) float64 { return by * x } }

func Prime(i int) int32 { return primes[i] }

func Apply(i int, x float64) float64 { return functions[i](x) }
