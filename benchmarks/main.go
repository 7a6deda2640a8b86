// Command benchmarks times xlacall beside its peers, checks every result, and prints the ratios. Run it
// with make bench, which builds the peers: see docs/performance.md.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/xlacall/xlacall/benchmarks/measure"
)

var (
	pattern     = flag.String("run", "", "measure only the rows whose names match this regular expression")
	list        = flag.Bool("list", false, "list the rows and measure nothing")
	rounds      = flag.Int("rounds", 15, "samples of each side")
	sample      = flag.Duration("sample", 20*time.Millisecond, "the least length of a sample; 0 only checks the results")
	page        = flag.String("page", "", "rewrite the table in this Markdown file, and the chart and data beside it; with -run, the other rows stay")
	onlySaved   = flag.Bool("saved", false, "measure nothing, and print the figures of -page")
	buildDir    = flag.String("build", "build", "the folder with the built peers")
	python      = flag.String("python", "python3", "a Python that has JAX")
	peersPython = flag.String("peers-python", "python3", "a Python that has NumPy and ml_dtypes, and numba and Warp for their rows")
)

func main() {
	if len(os.Args) == 3 && os.Args[1] == registryCommand {
		measureRegistry(os.Args[2])
		return
	}
	if len(os.Args) == 4 && os.Args[1] == memoryCommand {
		printMemory(os.Args[2], os.Args[3])
		return
	}
	if len(os.Args) == 4 && os.Args[1] == swapCommand {
		printSwapMemory(os.Args[2], os.Args[3])
		return
	}
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "benchmarks:", err)
		os.Exit(2)
	}
}

// smoke reports whether this run is the check of all results, which leaves out what is slow.
func smoke() bool { return *sample == 0 && *pattern == "" }

func run() error {
	wanted, err := regexp.Compile(*pattern)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	all := slices.Concat(callRows(), eagerRows(), runRows(), parallelRows(), transferRows(), rmsNormRows(), compiledRows(), gradientRows(), buildRows(), lapackRows(), modelRows(), serveRows(), scalingRows())
	rows := slices.DeleteFunc(slices.Clone(all), func(r row) bool { return !wanted.MatchString(r.name) })
	switch {
	case len(rows) == 0:
		return fmt.Errorf("no row matches %q; -list shows them", *pattern)
	case *rounds < 1:
		return fmt.Errorf("-rounds: expected 1 or more, got %d", *rounds)
	}
	if *list {
		for _, r := range rows {
			fmt.Printf("%-34s %s, against %s\n", r.name, r.work, r.peerName)
		}
		return nil
	}
	if *sample == 0 {
		for _, r := range rows {
			r.ours()(2)
			r.peer()(2)
			fmt.Println("ok", r.name)
		}
		return nil
	}
	return timeRows(all, func(r row) bool { return !*onlySaved && wanted.MatchString(r.name) })
}

// timeRows measures the wanted rows. For a page, it takes the others from the page's saved figures.
func timeRows(all []row, wanted func(row) bool) (err error) {
	var results []result
	if *page != "" {
		if results, err = savedResults(*page, slices.DeleteFunc(slices.Clone(all), wanted)); err != nil {
			return err
		}
	}
	if *onlySaved {
		for i, r := range results {
			if i == 0 || r.machine != results[i-1].machine {
				printHeader(r.machine)
			}
			r.print()
		}
	} else {
		printHeader(machine())
	}
	position := map[string]int{}
	for i, r := range all {
		if position[r.name] = i; wanted(r) {
			plan := measure.Plan{Rounds: min(*rounds, cmp.Or(r.target.mostRounds, *rounds)), Sample: *sample}
			results = append(results, result{r, plan.Compare(r.ours(), r.peer()), machine()})
			results[len(results)-1].print()
		}
	}
	slices.SortFunc(results, func(a, b result) int { return position[a.name] - position[b.name] })
	summaries := summarize(slices.Concat(compiledSummaries(), gradientSummaries(), lapackSummaries()), all, results)
	for _, s := range summaries {
		s.print()
	}
	if *page != "" {
		return writePage(*page, slices.Concat(summaries, results))
	}
	return nil
}

// A wrong result or a failed call makes every figure worthless, so these end the run.

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expectEqual(want, got []float32) {
	if !slices.Equal(want, got) {
		panic(fmt.Sprintf("wrong result: expected %v, got %v", want[:min(len(want), 8)], got[:min(len(got), 8)]))
	}
}
