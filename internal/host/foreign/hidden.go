package foreign

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/gpu/staging"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// The attributes with which a call site announces what follows the handler's own operands: first the handles,
// then the token, which is the last result too. A report follows the handler's own results.
const (
	HandlesAttr = "xlacall.handles"
	TokenAttr   = "xlacall.token"
	ReportAttr  = "xlacall.report"
)

// RaiseAttr marks a call site that only fails, with the report in its first operand.
const RaiseAttr = "xlacall.raise"

// HandleWords is the length of a handle, an array of u32 with the low half first. JAX has 64-bit integers only
// with an option.
const HandleWords = 2

// maxHandles is more types of user data than any program has.
const maxHandles = 1 << 10

// hidden counts the buffers that a handler does not see.
type hidden struct {
	handles, tokens, reports int
	raises                   bool
}

func isReserved(name string) bool {
	return name == HandlesAttr || name == TokenAttr || name == ReportAttr || name == RaiseAttr
}

// readHidden also returns the frame of the instantiate stage without the reserved attributes.
func readHidden(frame *abi.CallFrame) (h hidden, stripped *abi.CallFrame, err error) {
	names := unsafe.Slice(frame.Attrs.Names, frame.Attrs.Len)
	if !slices.ContainsFunc(names, func(name *abi.Span[byte]) bool { return isReserved(abi.Text(*name)) }) {
		return h, frame, nil
	}
	attrs, err := attr.Read(&frame.Attrs)
	if err != nil {
		return h, nil, err
	}
	if value, ok := attrs.Get(HandlesAttr); ok {
		switch v := reflect.ValueOf(value); {
		case v.CanInt() && v.Int() >= 0 && v.Int() <= maxHandles, v.CanUint() && v.Uint() <= maxHandles:
			h.handles = int(v.Convert(reflect.TypeFor[int]()).Int())
		default:
			return h, nil, status.Invalidf("attribute %q: expected a count of operands, got %s", HandlesAttr, attr.Describe(value))
		}
	}
	tokens, errToken := readFlag(attrs, TokenAttr)
	reports, errReport := readFlag(attrs, ReportAttr)
	raises, errRaise := readFlag(attrs, RaiseAttr)
	if err := errors.Join(errToken, errReport, errRaise); err != nil {
		return h, nil, err
	}
	h.tokens, h.reports, h.raises = tokens, reports, raises > 0
	stripped = new(*frame)
	stripped.Attrs = slices.DeleteFunc(attrs, func(e attr.Entry) bool { return isReserved(e.Name) }).List()
	return h, stripped, nil
}

// readFlag returns 1 if the attribute is true, and otherwise 0.
func readFlag(attrs attr.Dict, name string) (int, error) {
	switch value, present := attrs.Get(name); {
	case value == true:
		return 1, nil
	case value == false || !present:
		return 0, nil
	default:
		return 0, status.Invalidf("attribute %q: expected a bool, got %s", name, attr.Describe(value))
	}
}

// split shortens the call's frame to the handler's own buffers, finds its report, and returns the handles.
func (h hidden) split(call *hidingCall) (handles []*abi.FrameBuffer, err error) {
	frame := &call.frame
	operands, results := frame.Operands.Slice(), frame.Results.Slice()
	if h.tokens > 0 && (!endsInToken(operands) || !endsInToken(results)) {
		return nil, status.Invalidf("with the attribute %q, the last operand and the last result must be tokens", TokenAttr)
	}
	own := len(operands) - h.handles - h.tokens
	if own < 0 || slices.ContainsFunc(operands[own:][:h.handles], isNoHandle) {
		return nil, status.Invalidf("with the attribute %q, the handler's operands must be followed by %s of type u32[%d]",
			HandlesAttr, status.Count(h.handles, "handle"), HandleWords)
	}
	ownResults := len(results) - h.reports - h.tokens
	if h.reports > 0 {
		if ownResults < 0 || !isReport(call.Host, results[ownResults]) {
			return nil, status.Invalidf("with the attribute %q, the handler's results must be followed by a vector of u8 in host memory", ReportAttr)
		}
		if frame.Stage == abi.StageExecute {
			call.report = reportIn(results[ownResults])
		}
	}
	frame.Operands.Len, frame.Results.Len = own, ownResults
	return operands[own:][:h.handles], nil
}

func endsInToken(buffers []*abi.FrameBuffer) bool {
	return len(buffers) > 0 && dtype.Type(buffers[len(buffers)-1].Type) == dtype.Token
}

func isNoHandle(b *abi.FrameBuffer) bool {
	return dtype.Type(b.Type) != dtype.U32 || b.Rank != 1 || *b.Dims != HandleWords
}

// hidingSite is a call site with hidden buffers.
type hidingSite struct {
	site
	hidden
}

func (s *hidingSite) Serve(r handler.Request) error {
	if r.Frame.Stage == abi.StagePrepare {
		return s.site.Serve(r)
	}
	call := &hidingCall{Host: r.Host, whole: r.Frame, frame: *r.Frame}
	handles, err := s.split(call)
	if err != nil {
		return s.refuse(r.Record, err)
	}
	if err = s.serve(r, call, handles); call.deferred {
		return err
	}
	return call.report.take(err)
}

func (s *hidingSite) serve(r handler.Request, call *hidingCall, handles []*abi.FrameBuffer) error {
	inner := handler.Request{Frame: &call.frame, Host: call, Record: r.Record}
	// Package pjrt has its own user data. Before the execute stage, operands have no contents.
	if r.Record != nil || r.Frame.Stage != abi.StageExecute || len(handles) == 0 {
		return s.site.Serve(inner)
	}
	defer call.releaseUnlessDeferred()
	values := append(make([]execution.Value, 0, 1+len(handles)), keeper)
	for _, buffer := range handles {
		k, err := call.hold(r, buffer)
		if err != nil {
			return s.refuse(nil, err)
		}
		values = append(values, k.Value)
	}
	p := current.Load()
	inner.Record = execution.NewSharedRecord(p.ctx, values...)
	if err := s.Site.Serve(inner); err != nil || !p.interrupted.Load() {
		return err
	}
	return s.interrupted()
}

// hidingCall is the host of one call as the handler sees it. It holds the user data until the call ends.
type hidingCall struct {
	handler.Host
	whole    *abi.CallFrame
	frame    abi.CallFrame
	held     []*kept
	report   report // nil unless it takes the call's error
	deferred bool
}

func (c *hidingCall) hold(r handler.Request, buffer *abi.FrameBuffer) (*kept, error) {
	handle, err := readHandle(r, buffer)
	if err != nil {
		return nil, err
	}
	k, err := acquire(handle)
	if err != nil {
		return nil, err
	}
	c.held = append(c.held, k)
	if slices.ContainsFunc(c.held, func(other *kept) bool { return other != k && other.Key == k.Key }) {
		return nil, status.Invalidf("it got two values of user data %q, and a call takes one of each type", k.Key.Name)
	}
	return k, nil
}

func readHandle(r handler.Request, buffer *abi.FrameBuffer) (uint64, error) {
	if r.Host.HostMemory() {
		return binary.LittleEndian.Uint64((*[4 * HandleWords]byte)(buffer.Data)[:]), nil
	}
	handle := make([]byte, 4*HandleWords)
	if err := staging.Read(r, handle, buffer.Data); err != nil {
		return 0, fmt.Errorf("read the handle of its user data: %w", err)
	}
	return binary.LittleEndian.Uint64(handle), nil
}

// Defer puts the future in the host's own frame, and keeps the user data until the call finishes.
func (c *hidingCall) Defer(*abi.CallFrame) (func(error), error) {
	finish, err := c.Host.Defer(c.whole)
	if err != nil {
		return nil, err
	}
	c.deferred = true
	return func(err error) {
		c.release()
		finish(c.report.take(err))
	}, nil
}

func (c *hidingCall) releaseUnlessDeferred() {
	if !c.deferred {
		c.release()
	}
}

func (c *hidingCall) release() {
	for _, k := range c.held {
		_ = k.release() // The host closed the value meanwhile, and nobody is left to tell of a failure.
	}
}
