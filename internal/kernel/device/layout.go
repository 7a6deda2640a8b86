package device

import (
	"math"
	"slices"
	"strconv"

	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

const (
	// groupWidth is how many members a thread takes if the kernel is so cheap that memory sets its speed.
	groupWidth = 4
	// mostGroupedCost keeps a long kernel from being compiled that many times over.
	mostGroupedCost = 32
	groupAlignment  = 16
	warp            = 32
)

// layout is all that an entry point is specialized for. Sizes and addresses are not part of it, so it
// recurs, and is known before the execution.
type layout struct {
	width int // members for each thread
	lanes int // threads for each member
	rank  int // axes of the batch
	// huge says that a member's number may not fit 32 bits, in which division is several times faster.
	huge bool
	// grid says that several blocks of so many lanes compute each member.
	grid bool
	// inOrder says that one thread runs all the indices.
	inOrder bool
	args    []access
}

// access is how a thread finds its part of an argument.
type access struct {
	half dtype.Type // BF16 or F16 if the elements are stored so
	// dense says that the members lie one after another. If not, varies has the axes along which they differ.
	dense  bool
	varies []int
}

func isBuffer(p manifest.Param) bool {
	return p.Slice || p.Role == manifest.Operand || p.Role == manifest.Result
}

func layoutOf(fn *manifest.Function, job *Job) layout {
	l := layout{width: 1, lanes: 1, rank: len(job.Batch), huge: job.N > math.MaxUint32, inOrder: job.InOrder, args: make([]access, len(job.Args))}
	grouped := !fn.Launch && fn.LoopCost == 0 && fn.Cost <= mostGroupedCost
	for i, arg := range job.Args {
		p, a := fn.Params[i], &l.args[i]
		if arg.Stored == dtype.BF16 || arg.Stored == dtype.F16 {
			a.half = arg.Stored
		}
		if fn.Launch || !isBuffer(p) || p.Role == manifest.Attribute {
			continue
		}
		a.dense = true
		for axis, step := l.rank-1, arg.Len; axis >= 0; axis-- {
			a.dense = a.dense && (p.Summed || arg.Strides[axis] == step || job.Batch[axis] == 1)
			step *= job.Batch[axis]
		}
		for axis, stride := range arg.Strides {
			if !a.dense && stride != 0 {
				a.varies = append(a.varies, axis)
			}
		}
		// The last group runs a member more than once, which must not reach memory.
		if InMemory(p) && p.Role == manifest.Result {
			grouped = false
		}
	}
	if l.lanes = l.teamSize(fn, job); grouped && l.lanes == 1 {
		l.width = groupWidth
	}
	if l.grid = blocksForEach(fn, job) > 1; l.grid {
		l.width, l.lanes = 1, gridLanes
	}
	if !slices.ContainsFunc(l.args, func(a access) bool { return a.varies != nil }) {
		l.rank, l.huge = 0, false
	}
	return l
}

// teamSize takes a kernel's loops to be about as long as its longest slice. It returns 1 if a thread for each
// member does better. The limits follow from how a GPU is built, and have not been tuned on one.
func (l layout) teamSize(fn *manifest.Function, job *Job) int {
	const (
		leastForEachLane = 4
		fillsAGPU        = 1 << 17 // threads
	)
	longest, ownRows := 0, false
	for i, p := range fn.Params {
		if n := job.Args[i].Len; p.Slice && n >= 2*warp {
			longest, ownRows = max(longest, n), ownRows || l.args[i].dense || l.args[i].varies != nil
		}
	}
	switch {
	case fn.TeamEntry == "" || longest == 0:
		return 1
	case !ownRows && job.N >= fillsAGPU: // Threads that walk one slice in step read it best.
		return 1
	case longest >= 512*leastForEachLane && job.N < fillsAGPU/128:
		return 512
	case longest >= 128*leastForEachLane:
		return 128
	}
	return warp
}

func (l layout) key() string {
	key := strconv.AppendBool(append(make([]byte, 0, 64), byte(l.width), byte(l.lanes/warp), byte(l.rank)), l.huge)
	key = strconv.AppendBool(strconv.AppendBool(key, l.inOrder), l.grid)
	for _, a := range l.args {
		key = strconv.AppendBool(append(key, byte(a.half), byte(len(a.varies))), a.dense)
		for _, axis := range a.varies {
			key = append(key, byte(axis))
		}
	}
	return string(key)
}
