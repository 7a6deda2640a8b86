package device

import (
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/gpu/devicecode"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Each member writes its part of a shared result to memory of its own. Those parts are then folded in a fixed order, which
// atomic additions would not keep.

const (
	// mostPartBytes bounds that memory.
	mostPartBytes = 256 << 20
	// foldWidth is how many parts a thread adds up.
	foldWidth = 64
)

func isSummed(p manifest.Param) bool { return p.Summed }

// summedAxes splits the batch into the members before, along and after the axes over which an argument is summed.
// It fails unless those are neighbours.
func (a Argument) summedAxes(batch []int) (outer, along, inner int, ok bool) {
	outer, along, inner, ok = 1, 1, 1, true
	for axis, size := range batch {
		switch {
		case a.Strides[axis] == 0:
			along, ok = along*size, ok && inner == 1
		case along == 1:
			outer *= size
		default:
			inner *= size
		}
	}
	return outer, along, inner, ok
}

// Sums reports whether the device can add up the job's results. If not, the host must.
func (job *Job) Sums(fn *manifest.Function) bool {
	bytes := 0
	for i, a := range job.Args {
		if !fn.Params[i].Summed {
			continue
		}
		_, along, _, ok := a.summedAxes(job.Batch)
		if along > 1 {
			bytes += job.N * a.Len * a.Size
		}
		if !ok || bytes > mostPartBytes || a.Stored == dtype.BF16 || a.Stored == dtype.F16 {
			return false
		}
	}
	return true
}

func folds(fn *manifest.Function) string {
	if slices.ContainsFunc(fn.Params, isSummed) {
		return "XKD_FOLD(f32)\nXKD_FOLD(f64)\n"
	}
	return ""
}

// separate gives each member memory of its own for a summed result, and enqueues their sum for afterwards.
func (r *run) separate(job *Job, arg *Argument, p manifest.Param) (err error) {
	result, size := arg.Data, job.N*arg.Len*arg.Size
	if outer, along, inner, _ := arg.summedAxes(job.Batch); along > 1 && size > 0 {
		if arg.Data, err = r.allocate(size); err != nil {
			return err
		}
		kernel, bytes := "xkd_fold_f64", 8
		if p.Type == "f32" || p.Type == "c64" {
			kernel, bytes = "xkd_fold_f32", 4
		}
		r.afterwards = append(r.afterwards, func() error {
			return r.fold(kernel, result, arg.Data, outer, along, inner*arg.Len*arg.Size/bytes, bytes)
		})
	}
	if p.Packed || size == 0 {
		return nil
	}
	return r.stream.Fill(arg.Data, 0, size)
}

// fold adds up an array of [outer][along][inner] floats along its middle axis.
func (r *run) fold(kernel string, result, from unsafe.Pointer, outer, along, inner, bytes int) (err error) {
	for along > 1 && err == nil {
		to, left := result, (along-1)/foldWidth+1
		if left > 1 {
			if to, err = r.allocate(outer * left * inner * bytes); err != nil {
				return err
			}
		}
		var words devicecode.Arguments
		for _, word := range []int{int(uintptr(to)), int(uintptr(from)), outer * left * inner, along, left, inner, foldWidth} {
			words.AddWord(uint64(word))
		}
		from, along, err = to, left, r.spread(kernel, outer*left*inner, &words)
	}
	return err
}
