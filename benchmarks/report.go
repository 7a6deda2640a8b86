package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/xlacall/xlacall/benchmarks/measure"
)

const lineFormat = "%-34s %9s %9s  %-33s %6s %6s  %s\n"

func printHeader(machine string) {
	fmt.Println(machine)
	fmt.Printf(lineFormat, "row", "ours", "peer", "ours / peer (quartiles)", "best", "allocs", "target")
}

// print adds the ratio of the best times, which moves least on a busy machine.
func (r result) print() {
	fmt.Printf(lineFormat, r.name, r.amount(r.Ours), r.amount(r.Peer), r.ratio(),
		number(r.Ours.Min/r.Peer.Min), r.allocations(), r.verdict())
}

func (r result) amount(s measure.Spread) string {
	if r.target.inBytes {
		return number(s.Median/1e6) + " MB"
	}
	return duration(s.Median)
}

func (r result) ratio() string {
	if q := r.Ratio; r.target.asSpeedUp || strings.HasPrefix(r.name, "parallel/") {
		return fmt.Sprintf("%sx faster (%s to %s)", number(1/q.Median), number(1/q.UpperQuartile), number(1/q.LowerQuartile))
	}
	return fmt.Sprintf("%s (%s to %s)", number(r.Ratio.Median), number(r.Ratio.LowerQuartile), number(r.Ratio.UpperQuartile))
}

func (r result) allocations() string {
	return strconv.FormatFloat(math.Round(100*r.Allocations)/100, 'f', -1, 64)
}

func (r result) verdict() string {
	text := r.target.String()
	if r.missed() {
		text += ": **missed**"
	}
	return strings.Trim(text+"; "+r.Note, "; ")
}

// number has no exponent, and three digits from 1 up.
func number(v float64) string {
	switch {
	case v >= 100:
		return fmt.Sprintf("%.0f", v)
	case v >= 10:
		return fmt.Sprintf("%.1f", v)
	case v >= 0.01:
		return fmt.Sprintf("%.2f", v)
	}
	return fmt.Sprintf("%.5f", v)
}

func duration(nanoseconds float64) string {
	for _, unit := range []string{"ns", "µs", "ms"} {
		if nanoseconds < 1000 {
			return number(nanoseconds) + " " + unit
		}
		nanoseconds /= 1000
	}
	return number(nanoseconds) + " s"
}

func machine() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // Without it, the architecture must do.
	model := ""
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		model = string(match[1])
	}
	vectors := ""
	switch {
	case cpu.X86.HasAVX512F:
		vectors = " with AVX-512"
	case cpu.X86.HasAVX2:
		vectors = " with AVX2"
	}
	return fmt.Sprintf("%d cores of %s%s, %s, up to %d rounds.", runtime.NumCPU(), cmp.Or(model, runtime.GOARCH), vectors, runtime.Version(), *rounds)
}
