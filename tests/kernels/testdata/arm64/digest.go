package main

import (
	"crypto/sha256"
	"fmt"
	"os"
)

// This takes the place of main. It prints the outcome of each run of the form that the argument names. Every NaN
// prints alike.
func init() {
	for _, c := range cases {
		for _, w := range []int{3, 37, 300} {
			for trial := range 8 {
				n, d, failed := w, newData(trial, w), false
				if c.single {
					n = 1
				}
				if os.Args[1] == "plain" {
					place, _ := runPlain(c, n, w, d, false)
					failed = place != ""
				} else {
					failed = c.compiled(n, d.a, d.ya, d.b, d.yb, d.k, d.yk, d.u, d.yu, 1.25, w) != nil
				}
				if failed {
					fmt.Println(c.name, w, trial, "fault")
				} else {
					fmt.Printf("%s %d %d digest %.8x\n", c.name, w, trial, sha256.Sum256(fmt.Append(nil, d.ya, d.yb, d.yk, d.yu)))
				}
			}
		}
	}
	os.Exit(0)
}
