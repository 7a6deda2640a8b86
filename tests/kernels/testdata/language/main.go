// Command language runs each corner in Go and compiled. It uses a launch, for which Go never takes over.
package main

import (
	"fmt"

	"github.com/xlacall/xlacall/xlaffi"
)

//xlacall:launch
func all(i int, y []int) {
	corners := []func(int) int{texts, sharedLoopVariables, keysOfNil, seeded, throughTypeParameter, deferred, jumps, ordered, reinterpreted}
	y[i] = corners[i/8](i % 8)
}

//xlacall:launch fast
func shortSum(i int, y []int) {
	var a [16]float32
	for k := range a {
		a[(k+i)&15] = float32(k)
	}
	var sum float32
	for _, v := range a[:min(i, 16)] {
		sum += v
	}
	y[i] += int(sum)
}

func main() {
	var want, got [72]int
	for i := range want {
		all(i, want[:])
		shortSum(i, want[:])
	}
	first, second := launchAll(xlaffi.Call{}, len(got), got[:]), launchShortSum(xlaffi.Call{}, len(got), got[:])
	if first != nil || second != nil || got != want {
		fmt.Printf("%v, %v\ncompiled: %v\nin Go:    %v\n", first, second, got, want)
		return
	}
	fmt.Println("all agree")
}
