package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

var genCommand = &command{
	name:     "gen",
	operands: "[FOLDER]",
	summary:  "Compile the Go functions of a package that are marked as kernels",
	details: `
Reads the Go package in FOLDER, or else in the current folder, and translates each function that has
//xlacall:kernel or //xlacall:launch above it. It writes files whose names start with kernels_gen
there, and one in each other package of yours that the kernels use. Commit them, and run the command again
whenever code that a kernel uses changes.`,
	examples: []string{"xlacall gen", "go tool xlacall gen -v ./kernels", "xlacall gen -dump simplify"},
	setup: func(flags *flag.FlagSet) action {
		verbose := flags.Bool("v", false, "say which loops are vectorized, which results are cleared, how launches share their slices, and what runs on a GPU")
		passes := strings.Join(compiler.Passes(), ", ")
		dump := flags.String("dump", "", "print the compiler's form of the code after this `PASS`, and write no file: "+passes)
		return func(ctx context.Context, operands []string, stdout, _ io.Writer) error {
			dir := "."
			if len(operands) > 1 {
				return usageErrorf("expected one folder at most, got %d", len(operands))
			} else if len(operands) == 1 {
				dir = operands[0]
			}
			if *dump != "" && !slices.Contains(compiler.Passes(), *dump) {
				return usageErrorf("there is no pass %q; expected one of %s", *dump, passes)
			}
			var text string // A pass may run more than once, and the last run counts.
			out, err := compiler.Generate(ctx, dir, func(pass string, p *ir.Program) error {
				if pass == *dump {
					text = p.String()
				}
				return nil
			})
			fmt.Fprint(stdout, text)
			if err == nil && *dump == "" {
				err = out.Write(dir)
			}
			if err != nil {
				return fmt.Errorf("gen: %w", err)
			}
			if *verbose {
				for _, line := range out.Report {
					fmt.Fprintln(stdout, line)
				}
			}
			return nil
		}
	},
}
