package foreign

import (
	"bytes"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// report is an error as data, which a program can send to its other devices before it fails: a status code in one
// byte, then a message that is padded with zeros. Success is all zeros.
type report []byte

func isReport(host handler.Host, b *abi.FrameBuffer) bool {
	return host.HostMemory() && dtype.Type(b.Type) == dtype.U8 && b.Rank == 1 && *b.Dims > 0
}

func reportIn(b *abi.FrameBuffer) report { return unsafe.Slice((*byte)(b.Data), *b.Dims) }

// take stores err and returns nil. Without a report it returns err.
func (r report) take(err error) error {
	if r == nil {
		return err
	}
	clear(r)
	if err == nil {
		return nil
	}
	r[0] = byte(status.Unknown)
	// The error's methods are the user's, and may panic.
	if panicked := execution.Guard(func() error {
		copy(r[1:], err.Error())
		r[0] = byte(status.Of(err))
		return nil
	}); panicked != nil {
		copy(r[1:], panicked.Error())
	}
	return nil
}

func (r report) err() error {
	return status.Errorf(status.Code(r[0]), "%s", bytes.TrimRight(r[1:], "\x00"))
}

// raisingSite fails with the report in its first operand, in place of calling the handler.
type raisingSite struct{ name string }

func (s raisingSite) Serve(r handler.Request) error {
	if r.Frame.Stage != abi.StageExecute {
		return nil
	}
	var err error
	if operands := r.Frame.Operands.Slice(); len(operands) > 0 && isReport(r.Host, operands[0]) && reportIn(operands[0])[0] != 0 {
		err = reportIn(operands[0]).err()
	} else {
		err = status.Invalidf("xlaffi: call %s: with the attribute %q, the first operand must report a failure in host memory", s.name, RaiseAttr)
	}
	if r.Record != nil {
		r.Record.Fail(err)
	}
	return err
}

func (raisingSite) Audit(_, _ []handler.Shape) []string { return nil }
func (raisingSite) Close() error                        { return nil }
