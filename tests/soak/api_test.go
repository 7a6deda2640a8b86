package soak

import (
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

var packages = []string{"pjrt", "xlaffi"}

var functions = map[string]any{
	"pjrt.ArrayAs":                       pjrt.ArrayAs[int32],
	"pjrt.ArrayOf":                       pjrt.ArrayOf[int32],
	"pjrt.AssignDeviceIDs":               pjrt.AssignDeviceIDs,
	"pjrt.AssignDevices":                 pjrt.AssignDevices,
	"pjrt.Borrow":                        pjrt.Borrow[int32],
	"pjrt.CPUDeviceCount":                pjrt.CPUDeviceCount,
	"pjrt.CodeOf":                        pjrt.CodeOf,
	"pjrt.ColumnMajor":                   pjrt.ColumnMajor,
	"pjrt.Coordinate":                    pjrt.Coordinate,
	"pjrt.CopyToSlice":                   pjrt.CopyToSlice[int32],
	"pjrt.Defaults":                      pjrt.Defaults,
	"pjrt.DeviceLayout":                  pjrt.DeviceLayout,
	"pjrt.Donate":                        pjrt.Donate,
	"pjrt.Errorf":                        pjrt.Errorf,
	"pjrt.ExecuteContext":                pjrt.ExecuteContext,
	"pjrt.FromHost":                      pjrt.FromHost,
	"pjrt.FromHostAsync":                 pjrt.FromHostAsync,
	"pjrt.FromSlice":                     pjrt.FromSlice[int32],
	"pjrt.HostArrayOf":                   pjrt.HostArrayOf,
	"pjrt.Inspect":                       pjrt.Inspect,
	"pjrt.LaunchID":                      pjrt.LaunchID,
	"pjrt.LoadPlugin":                    pjrt.LoadPlugin,
	"pjrt.NewArray":                      pjrt.NewArray[int32],
	"pjrt.NewBufferView":                 pjrt.NewBufferView,
	"pjrt.NewClient":                     pjrt.NewClient,
	"pjrt.NewHostArray":                  pjrt.NewHostArray,
	"pjrt.NewShape":                      pjrt.NewShape,
	"pjrt.NewTransferManager":            pjrt.NewTransferManager,
	"pjrt.NewTransferManagerWithLayouts": pjrt.NewTransferManagerWithLayouts,
	"pjrt.NewUninitializedBuffer":        pjrt.NewUninitializedBuffer,
	"pjrt.OnDevice":                      pjrt.OnDevice,
	"pjrt.OnRecv":                        pjrt.OnRecv,
	"pjrt.OnSend":                        pjrt.OnSend,
	"pjrt.Override":                      pjrt.Override[bool],
	"pjrt.ParseLayout":                   pjrt.ParseLayout,
	"pjrt.Partitions":                    pjrt.Partitions,
	"pjrt.PluginOption":                  pjrt.PluginOption,
	"pjrt.Portable":                      pjrt.Portable,
	"pjrt.RawProfileOptions":             pjrt.RawProfileOptions,
	"pjrt.Replicas":                      pjrt.Replicas,
	"pjrt.RowMajor":                      pjrt.RowMajor,
	"pjrt.SPMD":                          pjrt.SPMD,
	"pjrt.Scalar":                        pjrt.Scalar[int32],
	"pjrt.Shardy":                        pjrt.Shardy,
	"pjrt.ToSlice":                       pjrt.ToSlice[int32],
	"pjrt.TraceDevices":                  pjrt.TraceDevices,
	"pjrt.TraceHost":                     pjrt.TraceHost,
	"pjrt.TracePrograms":                 pjrt.TracePrograms,
	"xlaffi.Async":                       xlaffi.Async,
	"xlaffi.AtStages":                    xlaffi.AtStages,
	"xlaffi.Attr":                        xlaffi.Attr[int32],
	"xlaffi.Backward":                    xlaffi.Backward,
	"xlaffi.Batching":                    xlaffi.Batching,
	"xlaffi.CommandBufferCompatible":     xlaffi.CommandBufferCompatible,
	"xlaffi.Define":                      xlaffi.Define[mapParams],
	"xlaffi.DefineConstructor":           xlaffi.DefineConstructor[int32, offsetAttrs],
	"xlaffi.DefineNative":                xlaffi.DefineNative,
	"xlaffi.DefineStateful":              xlaffi.DefineStateful[offsetAttrs, *offset, mapParams],
	"xlaffi.DeviceMemory":                xlaffi.DeviceMemory,
	"xlaffi.Doc":                         xlaffi.Doc,
	"xlaffi.Forward":                     xlaffi.Forward,
	"xlaffi.Linear":                      xlaffi.Linear,
	"xlaffi.NewEager":                    xlaffi.NewEager,
	"xlaffi.NewType":                     xlaffi.NewType[int32],
	"xlaffi.NewTypeWithID":               xlaffi.NewTypeWithID[int32],
	"xlaffi.Ordered":                     xlaffi.Ordered,
	"xlaffi.Overload":                    xlaffi.Overload,
	"xlaffi.Partials":                    xlaffi.Partials,
	"xlaffi.Register":                    xlaffi.Register,
	"xlaffi.RegisterFor":                 xlaffi.RegisterFor,
	"xlaffi.ResultShapes":                xlaffi.ResultShapes[mapParams],
	"xlaffi.SaveResults":                 xlaffi.SaveResults,
	"xlaffi.Scratch":                     xlaffi.Scratch[int32],
	"xlaffi.SideEffects":                 xlaffi.SideEffects,
	"xlaffi.Signature":                   xlaffi.Signature,
	"xlaffi.Symmetric":                   xlaffi.Symmetric,
	"xlaffi.SkipsZeros":                  xlaffi.SkipsZeros,
	"xlaffi.WritesAll":                   xlaffi.WritesAll,
	"xlaffi.View":                        xlaffi.View[int32],
	"xlaffi.ViewPacked":                  xlaffi.ViewPacked[dtype.Int4],
}

// unmentionedTypes are in no signature.
var unmentionedTypes = []any{
	pjrt.InMemoryStore{}, pjrt.MissingTargetsError{}, xlaffi.Arg[int32]{}, xlaffi.Result[int32]{},
	xlaffi.AnyArg{}, xlaffi.AnyResult{}, xlaffi.TokenArg{}, xlaffi.TokenResult{},
	xlaffi.PackedArg[dtype.Int4]{}, xlaffi.PackedResult[dtype.Int4]{},
}

var (
	readyWhenZero  = []reflect.Type{reflect.TypeFor[*pjrt.InMemoryStore]()}
	brokenWhenZero = []reflect.Type{reflect.TypeFor[xlaffi.Call](), reflect.TypeFor[xlaffi.AnyBuffer]()}
	// panicLikeSlices have no error result, and panic for an index or a view that is not there.
	panicLikeSlices = regexp.MustCompile(`^pjrt\.Array\.(At|Set)$|^xlaffi\..*(Dim|Data|At|BatchOffset|Bytes|Pointer|Scratch)$`)
)

// tolerates reports whether a call is right to give no error for broken values.
func tolerates(name string, labels []string) bool {
	registersNothing := strings.HasPrefix(name, "xlaffi.Register") && labels[len(labels)-1] == "zero"
	return registersNothing || strings.HasSuffix(name, ".Close")
}

// newObjects returns one of each object that the CPU plugin can make, the client last.
func newObjects(t *testing.T) []any {
	c := openClient(t)
	exe := must(c.Compile(t.Context(), chain(narrow, double)))
	b := must(pjrt.FromSlice(c, ramp(narrow, 0), 2, narrow))
	manager, _, err := pjrt.NewTransferManager(c, b.Shape())
	require.NoError(t, err)
	return []any{
		exe, b, manager, must(exe.Start(t.Context(), [][]*pjrt.Buffer{{b}})), must(b.ExternalReference(t.Context())),
		must(c.Topology()), xlaffi.NewEager(c, 0), c.Devices()[0], c.AddressableMemories()[0], c,
	}
}

func newSampler(t *testing.T) sampler {
	s := sampler{}
	s.add("open", false, newObjects(t)...)
	for _, o := range newObjects(t) {
		if closer, ok := o.(io.Closer); ok {
			require.NoError(t, closer.Close())
		}
		s.add("closed", true, o)
	}
	orphans := newObjects(t)
	require.NoError(t, orphans[len(orphans)-1].(io.Closer).Close())
	s.add("of a closed client", true, orphans...)

	host := must(pjrt.NewArray[int32](2, narrow))
	s.add("good", false, t.Context(), host.HostArray, host.Data(), host.Shape(), []int{2, narrow}, dtype.S32, chain(narrow, double),
		must(pjrt.LoadPlugin("cpu")), add, requests, must(add.CallSite(xlaffi.Use{Operands: []pjrt.Shape{host.Shape()}})),
		func([]int32) error { return nil }, addDelta)
	s.add("-1", false, -1)
	return s
}
