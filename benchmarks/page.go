package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/benchmarks/measure"
)

// headline matches the rows of the page's table and of its chart.
var headline = regexp.MustCompile(`^(kernel/./mean/fastest|kernel/2/(worst/fastest|mean/(cpp|xla))|grad/(2/mean/(value|xla)|1/mean/warp|memory)|` +
	`cores/stencil|build/edit|lapack/mean/f(32|64)|call/jax(/compiled|/pure_callback)?|run/roundtrip|model/jax/128)$`)

// saved is a line of the data file, which has every figure.
type saved struct {
	Name, Work, Against, Verdict, Machine string
	measure.Comparison
}

func beside(page, extension string) string {
	return strings.TrimSuffix(page, filepath.Ext(page)) + extension
}

// savedResults returns what the page's data file has for the rows.
func savedResults(page string, rows []row) ([]result, error) {
	data, err := os.ReadFile(beside(page, ".jsonl"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var results []result
	for decoder := json.NewDecoder(bytes.NewReader(data)); decoder.More(); {
		var line saved
		if err := decoder.Decode(&line); err != nil {
			return nil, fmt.Errorf("%s: %w", beside(page, ".jsonl"), err)
		}
		if i := slices.IndexFunc(rows, func(r row) bool { return r.name == line.Name }); i >= 0 {
			results = append(results, result{rows[i], line.Comparison, line.Machine})
		}
	}
	return results, nil
}

// writePage replaces the table of a Markdown file, and writes the chart and the data file under its name.
func writePage(path string, results []result) error {
	const start, end = "<!-- summary -->\n", "<!-- end of summary -->"
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(old), start)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return fmt.Errorf("%s lacks the markers %q and %q", path, start, end)
	}
	headlines := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return !headline.MatchString(r.name) })
	text := before + start + tables(headlines) + end + after
	var figures bytes.Buffer
	for _, r := range results {
		if err := json.NewEncoder(&figures).Encode(saved{r.name, r.work, r.peerName, r.verdict(), r.machine, r.Comparison}); err != nil {
			return err
		}
	}
	for file, data := range map[string][]byte{path: []byte(text), beside(path, ".svg"): chart(headlines), beside(path, ".jsonl"): figures.Bytes()} {
		if err := os.WriteFile(file, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// tables has one table for each machine. The notes stay in the data file.
func tables(results []result) string {
	var text strings.Builder
	for _, machine := range machinesOf(results) {
		fmt.Fprintf(&text, "%s\n\n| Row | Work | Peer | Ours | Ours / peer's (quartiles) | Target |\n|---|---|---|--:|---|---|\n", machine)
		for _, r := range results {
			if r.machine == machine {
				r.Note = ""
				fmt.Fprintf(&text, "| `%s` | %s | %s | %s | %s | %s |\n", r.name, r.work, r.peerName, r.amount(r.Ours), r.ratio(), r.verdict())
			}
		}
		text.WriteString("\n")
	}
	return text.String()
}

func machinesOf(results []result) []string {
	var machines []string
	for _, r := range results {
		if !slices.Contains(machines, r.machine) {
			machines = append(machines, r.machine)
		}
	}
	return machines
}
