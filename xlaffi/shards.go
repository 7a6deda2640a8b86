package xlaffi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
)

// shards is the split of a call site's first batch axis over several devices. XLA's partitioner knows nothing of a
// custom call, and would give every device the whole arrays, so the call goes in a region that is partitioned by hand.
type shards struct {
	count int
	batch []int
}

// splitBatch returns nil for one partition.
func splitBatch(d handler.Declaration, partitions int) (*shards, error) {
	switch {
	case partitions < 0:
		return nil, status.Invalidf("the number of partitions is %d", partitions)
	case partitions <= 1:
		return nil, nil
	case d.Batch == nil:
		return nil, status.Invalidf("only a handler with a Signature says which axes can be split into partitions")
	case len(d.Batch) == 0 || d.Batch[0]%partitions != 0:
		return nil, status.Invalidf("expected a batch whose first axis divides into %d partitions, got %v", partitions, d.Batch)
	}
	return &shards{partitions, d.Batch}, nil
}

// splits reports whether the array has the first batch axis, and is neither broadcast nor summed along it.
func (s *shards) splits(a handler.Array) bool {
	return len(a.Shape.Dims)-a.Core == len(s.batch) && a.Shape.Dims[0] == s.batch[0]
}

func (s *shards) local(arrays []handler.Array) []handler.Array {
	arrays = slices.Clone(arrays)
	for i, a := range arrays {
		if s.splits(a) {
			arrays[i].Shape.Dims = slices.Concat([]int{s.batch[0] / s.count}, a.Shape.Dims[1:])
		}
	}
	return arrays
}

func (s *shards) mesh() string { return fmt.Sprintf(`<["batch"=%d]>`, s.count) }

func (s *shards) sharding(_ int, a handler.Array) string {
	axes := slices.Repeat([]string{"{}"}, len(a.Shape.Dims))
	if s.splits(a) {
		axes[0] = `{"batch"}`
	}
	return "<mesh" + s.mesh() + ", [" + strings.Join(axes, ", ") + "]>"
}

func (s *shards) annotatedType(i int, a handler.Array) string {
	return tensorType(i, a) + " {sdy.sharding = #sdy.sharding" + s.sharding(i, a) + "}"
}

// module says what pjrt.Compile needs to know: the number of partitions, and by a mesh that Shardy is wanted.
func (s *shards) module(main string) string {
	return fmt.Sprintf("module attributes {mhlo.num_partitions = %d : i32} {\nsdy.mesh @mesh = %s\n%s}\n", s.count, s.mesh(), main)
}

func (s *CallSite) shardedOp(operands []string) string {
	local := CallSite{spec: s.spec, attrs: s.attrs, operands: s.shards.local(s.operands), results: s.shards.local(s.results)}
	names := numbered("%xlacall.shard", local.operands)
	parameters := joined(local.operands, func(i int, a handler.Array) string { return names[i] + ": " + tensorType(i, a) })
	const name = "%xlacall.results"
	body, returned := local.customCall(names), numbered(name+"#", local.results)
	for i, r := range s.results {
		if !s.shards.splits(r) {
			sum := fmt.Sprintf("%%xlacall.sum%d", i)
			body += "\n  " + sum + " = " + s.shards.allReduce(returned[i], r)
			returned[i] = sum
		}
	}
	return fmt.Sprintf("sdy.manual_computation(%s) in_shardings=[%s] out_shardings=[%s] manual_axes={\"batch\"} (%s) {\n  %s\n  } : %s",
		strings.Join(operands, ", "), joined(s.operands, s.shards.sharding), joined(s.results, s.shards.sharding), parameters,
		returning("sdy.return", name, body, returned, local.results), s.functionType())
}

// allReduce adds up the devices' parts of a result that is summed along the first batch axis.
func (s *shards) allReduce(value string, a handler.Array) string {
	devices := make([]string, s.count)
	for i := range devices {
		devices[i] = strconv.Itoa(i)
	}
	return fmt.Sprintf(`"stablehlo.all_reduce"(%[1]s) ({
  ^bb0(%%xlacall.a: %[2]s, %%xlacall.b: %[2]s):
    %%xlacall.both = stablehlo.add %%xlacall.a, %%xlacall.b : %[2]s
    stablehlo.return %%xlacall.both : %[2]s
  }) {replica_groups = dense<[[%[3]s]]> : tensor<1x%[4]dxi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, use_global_device_ids} : (%[5]s) -> %[5]s`,
		value, pjrt.NewShape(a.Shape.Type).MLIR(), strings.Join(devices, ", "), s.count, tensorType(0, a))
}

// onFirstPartition places an operation, since XLA refuses to guess where a side effect happens.
const onFirstPartition = `mhlo.sharding = "{maximal device=0}"`

// replicatedType keeps a result from staying on the first partition, which would leave zeros on the others.
func replicatedType(i int, a handler.Array) string {
	return tensorType(i, a) + ` {mhlo.sharding = "{replicated}"}`
}
