// Package search finds nearest neighbours in a k-d tree, which is user data: it is built once, and each
// execution is given one. The same handler serves JAX and a Go program.
package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/kdtree"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// TreeType is the kind of user data that [Nearest] reads.
var TreeType = xlaffi.NewType[*Tree]("search.Tree")

var (
	// Build is the constructor through which Python gets a tree.
	Build = xlaffi.DefineConstructor("build_tree", TreeType, build,
		xlaffi.Doc("Builds a k-d tree of the points."))
	// Nearest queries the execution's tree.
	Nearest = xlaffi.Define("nearest", nearest, xlaffi.Signature("(d)->(k),(k)"), xlaffi.WritesAll(),
		xlaffi.Doc("Finds the k points of a tree that are nearest to each query, the nearest first."))
)

// Tree is a set of points, which many executions may query at once.
type Tree struct {
	tree *kdtree.Tree
	dims int
	// rows finds a point's row by its first coordinate's address, since the tree reorders the points.
	rows map[*float64]int32
}

// NewTree copies the points, which are rows of dims coordinates.
func NewTree(coordinates []float32, dims int) (*Tree, error) {
	if dims < 1 || len(coordinates)%dims != 0 {
		return nil, pjrt.Errorf(pjrt.InvalidArgument, "%d coordinates are no points of %d dimensions", len(coordinates), dims)
	}
	t := &Tree{dims: dims, rows: map[*float64]int32{}}
	var points kdtree.Points
	for row := range slices.Chunk(coordinates, dims) {
		point, err := toPoint(row)
		if err != nil {
			return nil, err
		}
		t.rows[&point[0]] = int32(len(points))
		points = append(points, point)
	}
	t.tree = kdtree.New(points, false)
	return t, nil
}

func toPoint(coordinates []float32) (kdtree.Point, error) {
	point := make(kdtree.Point, len(coordinates))
	for i, x := range coordinates {
		if point[i] = float64(x); math.IsNaN(point[i]) || math.IsInf(point[i], 0) {
			return nil, pjrt.Errorf(pjrt.InvalidArgument, "the point %v is not finite", coordinates)
		}
	}
	return point, nil
}

type buildParams struct {
	Points xlaffi.Arg[float32] `xla:"rank=2" doc:"One point in each row."`
}

func build(_ xlaffi.Call, p buildParams) (*Tree, error) {
	return NewTree(p.Points.Data(), p.Points.Dim(1))
}

type nearestParams struct {
	Queries   xlaffi.Arg[float32]
	Rows      xlaffi.Result[int32] `doc:"The rows that the points had in the tree's array."`
	Distances xlaffi.Result[float32]
	K         int `xla:"k,default=1"`
}

func nearest(c xlaffi.Call, p nearestParams) error {
	t, err := TreeType.Require(c)
	if err != nil {
		return err
	}
	if p.Queries.Dim(-1) != t.dims || p.K < 1 || p.K > t.tree.Len() {
		return pjrt.Errorf(pjrt.InvalidArgument, "cannot find %d neighbours of %d dimensions among %d points of %d",
			p.K, p.Queries.Dim(-1), t.tree.Len(), t.dims)
	}
	return c.ParallelFor(p.Rows.Batch().Len(), 64, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			if err := t.find(p.Queries.At(i), p.Rows.At(i), p.Distances.At(i)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *Tree) find(query []float32, rows []int32, distances []float32) error {
	point, err := toPoint(query)
	if err != nil {
		return err
	}
	found := kdtree.NewNKeeper(len(rows))
	t.tree.NearestSet(found, point)
	for i, neighbour := range found.Heap {
		rows[i], distances[i] = t.rows[&neighbour.Comparable.(kdtree.Point)[0]], float32(math.Sqrt(neighbour.Dist))
	}
	return nil
}
