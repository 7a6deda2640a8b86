package foreign_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/host/foreign"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

// host makes calls as JAX does, with no record. The Python tests repeat these cases under JAX itself.
type host struct {
	handler.Host
	future chan error
}

func (*host) HostMemory() bool                          { return true }
func (*host) RunID(*abi.CallFrame) (int64, error)       { return 0, nil }
func (*host) DeviceOrdinal(*abi.CallFrame) (int, error) { return 0, nil }

func (h *host) Defer(frame *abi.CallFrame) (func(error), error) {
	frame.Future = 1
	return func(err error) { h.future <- err }, nil
}

func words(data []uint32) *abi.FrameBuffer {
	return &abi.FrameBuffer{Type: int32(dtype.U32), Data: unsafe.Pointer(unsafe.SliceData(data)), Rank: 1, Dims: new(len(data))}
}

func octets(data []byte) *abi.FrameBuffer {
	return &abi.FrameBuffer{Type: int32(dtype.U8), Data: unsafe.Pointer(unsafe.SliceData(data)), Rank: 1, Dims: new(len(data))}
}

var token = &abi.FrameBuffer{Type: int32(dtype.Token)}

type buffers = []*abi.FrameBuffer

func list(b buffers) abi.BufferList { return abi.BufferList{Len: len(b), Buffers: unsafe.SliceData(b)} }

func call(h *xlaffi.Handler, record *execution.Record, attrs map[string]any, operands, results buffers) error {
	dict, err := attr.FromMap(attrs)
	if err != nil {
		return err
	}
	r := handler.Request{Frame: &abi.CallFrame{Attrs: dict.List()}, Host: &host{future: make(chan error, 1)}, Record: record}
	site, err := seal.Open[handler.Spec](h).Instantiate(r)
	if err != nil {
		return err
	}
	r.Frame = &abi.CallFrame{Stage: abi.StageExecute, Operands: list(operands), Results: list(results)}
	if err = site.Serve(r); err == nil && r.Frame.Future != 0 {
		err = <-r.Host.(*host).future
	}
	return errors.Join(err, site.Close())
}

type table struct {
	values []uint32
	closes atomic.Int32
}

func (t *table) Close() error {
	t.closes.Add(1)
	if len(t.values) == 0 {
		return errors.New("nothing to close")
	}
	return nil
}

var (
	tableType = xlaffi.NewType[*table]("foreign_test.table")
	newTable  = xlaffi.DefineConstructor("new_table", tableType, func(_ xlaffi.Call, p struct{ Values xlaffi.Arg[uint32] }) (*table, error) {
		return &table{values: slices.Clone(p.Values.Data())}, nil
	})
	oneHandle = map[string]any{foreign.HandlesAttr: 1}
)

func construct(t *testing.T, values ...uint32) (buffer *abi.FrameBuffer, handle uint64) {
	t.Helper()
	data := make([]uint32, 2)
	require.NoError(t, call(newTable, nil, nil, buffers{words(values)}, buffers{words(data)}))
	handle = uint64(data[0]) | uint64(data[1])<<32
	t.Cleanup(func() { assert.NoError(t, foreign.CloseValue(handle)) })
	return words(data), handle
}

// using takes any buffers and attributes, so it would see the hidden ones.
func using(t *testing.T, fn func(*table), opts ...xlaffi.Option) *xlaffi.Handler {
	return xlaffi.Define("using", func(c xlaffi.Call, p struct {
		In    []xlaffi.AnyArg
		Out   []xlaffi.AnyResult
		Attrs xlaffi.Attrs
	}) error {
		assert.Zero(t, len(p.In)+len(p.Out)+p.Attrs.Len())
		value, err := tableType.Require(c)
		if err == nil {
			fn(value)
		}
		return err
	}, opts...)
}

func TestAHandleSelectsTheValue(t *testing.T) {
	var got []uint32
	h := using(t, func(v *table) { got = v.values })
	first, _ := construct(t, 1)
	second, _ := construct(t, 2, 3)
	require.NoError(t, call(h, nil, oneHandle, buffers{first}, nil))
	assert.Equal(t, []uint32{1}, got)
	require.NoError(t, call(h, nil, map[string]any{foreign.HandlesAttr: uint8(2), foreign.TokenAttr: true}, buffers{second, second, token}, buffers{token}))
	assert.Equal(t, []uint32{2, 3}, got)

	record := execution.NewRecord(t.Context())
	require.NoError(t, execution.Apply(tableType.With(&table{values: []uint32{4}}), &record.Settings))
	require.NoError(t, call(h, record, oneHandle, buffers{words([]uint32{0, 0})}, nil))
	assert.Equal(t, []uint32{4}, got, "package pjrt's own value takes the place of the handle")
}

func TestAValueOutlivesTheCallsThatHaveIt(t *testing.T) {
	for name, opt := range map[string]xlaffi.Option{"sync": {}, "async": xlaffi.Async()} {
		buffer, handle := construct(t, 1)
		var value *table
		h := using(t, func(v *table) {
			value = v
			assert.NoError(t, foreign.CloseValue(handle))
			assert.Zero(t, v.closes.Load())
			assert.Equal(t, 1, foreign.LiveValues())
		}, opt)
		require.NoError(t, call(h, nil, oneHandle, buffers{buffer}, nil), name)
		require.NoError(t, foreign.CloseValue(handle))
		assert.EqualValues(t, 1, value.closes.Load(), name)
		assert.Zero(t, foreign.LiveValues(), name)
		assert.ErrorContains(t, call(h, nil, oneHandle, buffers{buffer}, nil), "xlaffi: call using: its user data is closed")
	}
	_, empty := construct(t)
	assert.ErrorContains(t, foreign.CloseValue(empty), `close user data "foreign_test.table": nothing to close`)
}

func TestClosingRacesWithCalls(t *testing.T) {
	for range 50 {
		buffer, handle := construct(t, 1)
		var value atomic.Pointer[table]
		h := using(t, func(v *table) {
			value.Store(v)
			assert.Zero(t, v.closes.Load())
		}, xlaffi.Async())
		require.NoError(t, call(h, nil, oneHandle, buffers{buffer}, nil))
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				if err := call(h, nil, oneHandle, buffers{buffer}, nil); err != nil {
					assert.ErrorContains(t, err, "is closed")
				}
			})
			wg.Go(func() { assert.NoError(t, foreign.CloseValue(handle)) })
		}
		wg.Wait()
		require.EqualValues(t, 1, value.Load().closes.Load())
	}
}

func TestWrongHiddenOperands(t *testing.T) {
	t.Cleanup(func() { assert.Zero(t, foreign.LiveValues(), "a refused call lets go of its values") })
	h := using(t, func(*table) { t.Error("the handler ran") })
	first, _ := construct(t, 1)
	second, _ := construct(t, 2)
	for want, err := range map[string]error{
		"built by another library":    call(h, nil, oneHandle, buffers{words([]uint32{0, 0})}, nil),
		"followed by 1 handle of":     call(h, nil, oneHandle, buffers{words([]uint32{0})}, nil),
		"followed by 2 handles":       call(h, nil, map[string]any{foreign.HandlesAttr: 2}, buffers{first}, nil),
		"two values of user data":     call(h, nil, map[string]any{foreign.HandlesAttr: 2}, buffers{first, second}, nil),
		"count of operands, got s64":  call(h, nil, map[string]any{foreign.HandlesAttr: -1}, nil, nil),
		"expected a bool":             call(h, nil, map[string]any{foreign.TokenAttr: 1}, nil, nil),
		"last result must be tokens":  call(h, nil, map[string]any{foreign.TokenAttr: true}, buffers{token}, nil),
		"followed by a vector of u8":  call(h, nil, map[string]any{foreign.ReportAttr: true}, nil, buffers{first}),
		"the first operand must":      call(h, nil, map[string]any{foreign.RaiseAttr: true}, nil, nil),
		"must report a failure":       call(h, nil, map[string]any{foreign.RaiseAttr: true}, buffers{octets(make([]byte, 4))}, nil),
		"as an argument of the call":  call(h, nil, nil, nil, nil),
		"a constructor is for Python": call(newTable, execution.NewRecord(t.Context()), nil, buffers{first}, buffers{words(make([]uint32, 2))}),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestAReportCarriesAnErrorToAnotherCall(t *testing.T) {
	reports := map[string]any{foreign.ReportAttr: true, foreign.TokenAttr: true}
	for name, opt := range map[string]xlaffi.Option{"sync": {}, "async": xlaffi.Async()} {
		outcome := errors.ErrUnsupported
		h := xlaffi.Define("f", func(xlaffi.Call, struct{}) error { return outcome }, opt)
		report := make([]byte, 64)
		require.NoError(t, call(h, nil, reports, buffers{token}, buffers{octets(report), token}), name)

		outcome = nil
		err := call(h, nil, map[string]any{foreign.RaiseAttr: true}, buffers{octets(report)}, nil)
		require.EqualError(t, err, "xlaffi: call f: unsupported operation", name)
		assert.Equal(t, pjrt.Unimplemented, pjrt.CodeOf(err), name)

		require.NoError(t, call(h, nil, reports, buffers{token}, buffers{octets(report), token}), name)
		assert.Equal(t, make([]byte, 64), report, name)
	}
}

func TestInterruptStopsCallsUntilResume(t *testing.T) {
	t.Cleanup(foreign.Resume)
	run := func(fn func(context.Context) error) error {
		return call(xlaffi.Define("f", func(c xlaffi.Call, _ struct{}) error { return fn(c.Context()) }), nil, nil, nil, nil)
	}
	err := run(func(ctx context.Context) error {
		go foreign.Interrupt()
		<-ctx.Done()
		return ctx.Err()
	})
	assert.Equal(t, pjrt.Canceled, pjrt.CodeOf(err))
	assert.ErrorIs(t, run(func(context.Context) error { return errors.New("the handler ran") }), context.Canceled)

	foreign.Resume()
	require.Error(t, run(func(context.Context) error { return errors.ErrUnsupported }))
	require.NoError(t, run(func(ctx context.Context) error { return ctx.Err() }), "neither failure reaches the next call")

	assert.ErrorIs(t, run(func(context.Context) error {
		foreign.Interrupt()
		foreign.Resume()
		return nil
	}), context.Canceled, "a handler that ignores its context ends its loop too")
}
