package device

import "github.com/xlacall/xlacall/internal/kernel/manifest"

// gridLanes is the size of the blocks that share a member.
const gridLanes = 128

// blocksForEach returns how many blocks should compute each member, or 1 if the members keep a GPU busy as they are.
// The limits have not been tuned on one.
func blocksForEach(fn *manifest.Function, job *Job) int {
	const fillAGPU, leastElements = 1024, 8 * gridLanes
	longest := 0
	for i, p := range fn.Params {
		if p.Slice {
			longest = max(longest, job.Args[i].Len)
		}
	}
	if fn.GridEntry == "" || longest < leastElements {
		return 1
	}
	return max(min(fillAGPU/max(job.N, 1), longest/gridLanes), 1)
}
