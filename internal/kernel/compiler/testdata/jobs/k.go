// Package jobs has kernels that the tests both call and interpret.
package jobs

import "slices"

// All has them in the order of their entries.
var All = []func(x, y []int32){smooth, ranks, depths}

//xlacall:kernel (n)->(n)
func smooth(x, y []int32) {
	for i := 1; i < len(x)-1; i++ {
		if y[i] = x[i-1] + 2*x[i] + x[i+1]; y[i] < 0 {
			y[i] /= 4
		}
	}
}

//xlacall:kernel (n)->(n)
func ranks(x, y []int32) {
	sorted := slices.Clone(x)
	slices.Sort(sorted)
	for i, v := range x {
		rank, _ := slices.BinarySearch(sorted, v)
		y[i] = int32(rank)
	}
}

type tree struct {
	key         int32
	left, right *tree
}

func insert(at **tree, key int32, visit func()) {
	switch visit(); {
	case *at == nil:
		*at = &tree{key: key}
	case key < (*at).key:
		insert(&(*at).left, key, visit)
	default:
		insert(&(*at).right, key, visit)
	}
}

//xlacall:kernel (n)->(n)
func depths(x, y []int32) {
	var root *tree
	for i, v := range x {
		insert(&root, v, func() { y[i]++ })
	}
}
