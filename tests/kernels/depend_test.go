package kernels

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// verdicts generates a function of each line of a table, and compares what the report says of it with the line's
// first word. That is the key of the words that the report must have, and of no others.
func verdicts(t *testing.T, head, table string, words map[string]string) {
	code := "package user\nimport \"github.com/xlacall/xlacall/xlaffi/kernel\"\nvar _ = kernel.Exp[float32]\n"
	lines := strings.Split(strings.TrimSpace(table), "\n")
	for i, line := range lines {
		_, body, _ := strings.Cut(line, " ")
		options, body, _ := strings.Cut(body, "{")
		code += fmt.Sprintf(head, strings.TrimSpace(options), i) + " {" + body + "\n"
	}
	report := strings.Join(newModule(t, map[string]string{"k.go": code}).generate(".").Report, "\n")
	for i, line := range lines {
		for verdict, text := range words {
			said := regexp.MustCompile(fmt.Sprintf(`k.go:\d+: f%d: .*%s`, i, text)).MatchString(report)
			assert.Equal(t, strings.HasPrefix(line, verdict), said, "%s: %s", verdict, line)
		}
	}
}

func TestWhichResultsAreCleared(t *testing.T) {
	verdicts(t, "//xlacall:kernel %s\nfunc f%d(x, y []float32, m, n int)", `
written (n)->(n) { for i, v := range x { y[i] = v } }
written (n)->(n) { copy(y, x); y[0] += y[m] }
written (n)->(n) { clear(y); y[m]++ }
written (n)->(n) { for i := n - 1; i >= 0; i-- { y[i] = 1 } }
written (n)->(n) { for i := range y { y[n-1-i] = 1; y[n-1-i]++ } }
written (n)->(n) { for i, v := range x { if v > 0 { y[i] = v } else { y[i] = 1 } } }
written (n)->(n) { for i, v := range x { if v > 0 { y[i] = v; continue }; y[i] = 1 } }
written (n)->(n) { y[0], y[n-1] = 0, 0; for i := 1; i < n-1; i++ { y[i] = x[i] } }
written (n)->(m) { for i := range m { y[i] = 1 } }
written (n)->(3) { y[2], y[0], y[1] = 1, 2, 3 }
written (m,n)->(m,n) { for i := range m { for j := range n { y[i*n+j] = 1 } } }
written (m,n)->(m,n) { for i := range m { copy(y[i*n:(i+1)*n], x[:n]) } }
written (n)->(n,2) { for i := range n { y[2*i], y[2*i+1] = 1, 2 } }
cleared (n)->(n) { for i, v := range x { y[i] += v } }
cleared (n)->(n) { for i, v := range x { if v > 0 { y[i] = v } } }
cleared (n)->(n) { for i, v := range x { if v > 0 { continue }; y[i] = v } }
cleared (n)->(n) { for i, v := range x { y[i] = v; if v > 0 { break } } }
cleared (n)->(n) { if m > 0 { return }; clear(y) }
cleared (n)->(n) { for i := 1; i < n; i++ { y[i] = 1 } }
cleared (n)->(n) { for i := range n - 1 { y[i] = 1 } }
cleared (n)->(n) { for i := 0; i < n; i += 2 { y[i] = 1 } }
cleared (n)->(n) { for i := range m { y[i] = 1 } }
cleared (n)->(n) { for i := range y { y[i] = y[0] } }
cleared (n)->(n) { for i := range y { y[i] = 1; y[i] = y[n-1] } }
cleared (n)->(n) { for i := range y { y[int(x[i])] = 1 } }
cleared (n)->(n) { for i := range y { y[uint8(i)] = 1 } }
cleared (n)->(n) { v := y[0]; clear(y); y[0] = v }
cleared (n)->(n) { kernel.AtomicAdd(&y[0], 1); for i := 1; i < n; i++ { y[i] = 1 } }
cleared (n)->(n) { var own [4]float32; z := own[:]; if m > 0 { z = y }; clear(z) }
cleared (n)->(n) { k := 0; for range y { y[k] = 1; if x[k] > 0 { k++ } } }
cleared (n)->(m) { copy(y, x) }
cleared (n)->(3) { y[0], y[2] = 1, 3 }
cleared (m,n)->(m,n) { for i := range m { for j := range i { y[i*n+j] = 1 } } }
cleared (m,n)->(m,n) { for i := range m { for j := range m { y[i*m+j] = 1 } } }
cleared (n)->(n,2) { for i := range n { y[2*i] = 1 } }`,
		map[string]string{"cleared": "the results are cleared"})
}

func TestHowLaunchesShareTheirSlices(t *testing.T) {
	verdicts(t, "//xlacall:launch %s\nfunc f%d(i int, x, y []int32, z []float32, h, w int)", `
parallel { y[i] += x[i] + x[0] }
parallel { y[len(y)-1-i] = 1 }
parallel { y[i+w] = 1 }
parallel { y[2*i], y[2*i+1] = y[2*i+1], 1 }
parallel { for j := range w { y[i*w+j]++ } }
parallel { for r := range h { for c := range w { y[(i*h+r)*w+c] = 1 } } }
parallel { y = y[i*w : (i+1)*w]; y[x[i]]++; clear(y[1:]) }
parallel { row, column := i/w, i%w; y[row*w+column] = 1 }
parallel { if k := int(x[i]); k >= 0 && k < w { y[i*w+k] = 1 } }
parallel { kernel.AtomicAdd(&y[x[i]], 1); kernel.AtomicMax(&y[0], 1) }
parallel { z[kernel.AtomicAdd(&y[0], 1)] = 1 }
parallel independent { y[x[i]] = 1 }
atomic { y[0] += x[i] }
atomic { y[x[i]]++ }
atomic { y[i/2]--; kernel.AtomicAdd(&y[0], 1) }
atomic { y[0] = max(x[i], y[0]) }
atomic { z[0] = min(z[0], 1) }
atomic fast { z[x[i]] += 2 * float32(i) }
ordered { z[0]++ }
ordered { y[0] = x[i] }
ordered { y[0] *= x[i] }
ordered { y[0] = x[i] - y[0] }
ordered { y[0] += y[1] }
ordered { y[0]++; x[i] = y[0] }
ordered { y[x[i]]++; y[0] = max(y[0], 3) }
ordered { y[0]++; z[0]++ }
ordered { if x[i] > y[0] { y[0] = x[i] } }
ordered { y[i] = y[i-1] }
ordered { y[i], y[i+1] = 1, 2 }
ordered { y[i] = y[i+w] }
ordered { y[i*w] = 1 }
ordered { y[i*i] = 1 }
ordered { y[i%w] = 1 }
ordered { y[uint8(i)] = 1 }
ordered { y[i+int(x[i])] = 1 }
ordered { for j := range h { y[i*w+j] = 1 } }
ordered { for j := range w + 1 { y[i*w+j] = 1 } }
ordered { k := i; for range w { y[k] = 1; k++ } }
ordered { k := i; if x[i] > 0 { k = 0 }; y[k] = 1 }
ordered { if k := int(x[i]); k >= 0 || k < w { y[i*w+k] = 1 } }
ordered { copy(y[i:], x[:2]) }
ordered { s := x; if w > 0 { s = y }; y[i] = s[0] }
ordered { kernel.AtomicAdd(&y[0], 1); x[i] = y[0] }
ordered { z[kernel.AtomicAdd(&y[x[i]], 1)] = 1 }
ordered { z[kernel.AtomicAdd(&y[0], x[i])] = 1 }`,
		map[string]string{"atomic": "the update is atomic", "ordered": "the indices run in order"})
}
