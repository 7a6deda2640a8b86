package main

import (
	"fmt"
	"strings"
)

// lapackRows times both sides under JAX, with the same program but for the names of the targets.
func lapackRows() []row {
	routines := []struct {
		name, title string
		iterative   bool
	}{{"cholesky", "Cholesky", false}, {"lu", "LU", false}, {"qr", "QR", false}, {"solve", "Triangular solve", false}, {"eigh", "eigh", true}, {"svd", "SVD", true}}
	sizes := []struct {
		batch, n          int
		direct, iterative float64
	}{{1000, 8, 1, 2}, {1, 64, 1, 2}, {1, 512, 3, 10}}

	var rows []row
	for _, element := range []string{"f64", "f32"} {
		for _, size := range sizes {
			for _, routine := range routines {
				limit := size.direct
				if routine.iterative {
					limit = size.iterative
				}
				rows = append(rows, row{
					fmt.Sprintf("lapack/%s/%d/%s", element, size.n, routine.name),
					fmt.Sprintf("%s of %s[%d,%d,%[4]d]", routine.title, element, size.batch, size.n), "jaxlib",
					inJAX("lapack", "go", routine.name, element, size.batch, size.n),
					inJAX("lapack", "jaxlib", routine.name, element, size.batch, size.n), atMost(limit),
				})
			}
		}
	}
	return append(rows, everyRoutineRows()...)
}

const everyRoutineOrder = 256

var lapackElements = []string{"f64", "f32", "c128", "c64"}

func lapackSummaries() []summary {
	var means []summary
	for _, element := range lapackElements {
		prefix := fmt.Sprintf("lapack/%s/%d/", element, everyRoutineOrder)
		means = append(means, summary{
			row{name: "lapack/mean/" + element, work: fmt.Sprintf("Every routine on %s[%d,%[2]d]", element, everyRoutineOrder), peerName: "jaxlib"},
			func(name string) bool { return strings.HasPrefix(name, prefix) }, geometricMean,
		})
	}
	return means
}

// everyRoutineRows has each routine in each element type, at one size.
func everyRoutineRows() []row {
	// A sample has as many turns as make it last some tens of milliseconds.
	routines := []struct {
		name, title string
		turns       int
	}{
		{"cholesky", "Cholesky", 24}, {"lu", "LU", 16}, {"solve", "Triangular solve", 16},
		{"qr", "QR", 4}, {"ormqr", "Product with Q", 8}, {"pivoted_qr", "QR with pivoting", 4},
		{"hessenberg", "Hessenberg form", 2}, {"tridiagonal", "Tridiagonal form", 4},
		{"eigh", "eigh", 1}, {"svd", "SVD (gesdd)", 1}, {"gesvd", "SVD (gesvd)", 1}, {"eig", "eig", 1}, {"schur", "Schur form", 1},
		{"tridiagonal_solve", "Tridiagonal solve", 16}, {"perturbed_solve", "Perturbed tridiagonal solve", 16},
		{"sparse", "Product with a sparse matrix", 32},
	}
	n := everyRoutineOrder
	if *sample == 0 {
		n = 24 // Only the results are checked.
	}
	var rows []row
	for _, element := range lapackElements {
		for _, routine := range routines {
			rows = append(rows, row{
				fmt.Sprintf("lapack/%s/%d/%s", element, everyRoutineOrder, routine.name),
				fmt.Sprintf("%s of %s[%d,%[3]d]", routine.title, element, everyRoutineOrder), "jaxlib",
				inJAX("lapack_briefly", "go", routine.name, element, n, routine.turns),
				inJAX("lapack_briefly", "jaxlib", routine.name, element, n, routine.turns), target{ratio: 2.5, mostRounds: 5},
			})
		}
	}
	return rows
}
