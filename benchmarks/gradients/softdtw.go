package gradients

import (
	"fmt"
	"math"
)

// softDTW is Cuturi and Blondel's soft dynamic time warping of two series, with squared distances as costs.
//
//xlacall:kernel (n,d),(m,d)->() grad name=softdtw
func softDTW(a, b []float64, n, m, d int, gamma float64) (float64, error) {
	if !(gamma > 0) {
		return 0, fmt.Errorf("gamma is %g, and must be above zero", gamma)
	}
	soften := func(p, q, r float64) float64 {
		low := min(p, q, r)
		return low - gamma*math.Log(math.Exp((low-p)/gamma)+math.Exp((low-q)/gamma)+math.Exp((low-r)/gamma))
	}
	total := make([][]float64, n+1)
	for i := range total {
		total[i] = make([]float64, m+1)
	}
	for j := 1; j <= m; j++ {
		total[0][j] = math.Inf(1)
	}
	for i := 1; i <= n; i++ {
		total[i][0] = math.Inf(1)
		for j := 1; j <= m; j++ {
			var cost float64
			for k := range d {
				gap := a[(i-1)*d+k] - b[(j-1)*d+k]
				cost += gap * gap
			}
			total[i][j] = cost + soften(total[i-1][j-1], total[i-1][j], total[i][j-1])
		}
	}
	return total[n][m], nil
}
