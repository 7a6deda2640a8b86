package dlpack

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

// DeviceType is a value of DLPack's DLDeviceType.
type DeviceType int32

// The device types of XLA's GPU plugins, under DLPack's numbers.
const (
	CUDA DeviceType = 2
	ROCm DeviceType = 10
)

// Options are the options of [Export].
type Options struct {
	// Legacy asks for a DLManagedTensor, for a consumer from before DLPack 1.0. That form has no read-only
	// flag, so nothing tells the consumer to leave an operand alone.
	Legacy bool
	// DeviceType is required for device memory, since XLA does not tell a handler its platform. Host
	// memory ignores it.
	DeviceType DeviceType
}

// Tensor is the loan of one buffer to one consumer. It is safe for concurrent use.
type Tensor struct {
	loan    *loan
	legacy  bool
	cleanup runtime.Cleanup
}

type loan struct {
	mu           sync.Mutex
	memory       cshim.Loan
	lent, closed bool
	shape        string
}

// Export describes b, a buffer of the call c, as a DLManagedTensorVersioned of DLPack 1.1. An operand has the
// read-only flag. Elements of fewer than 8 bits are packed, as DLPack expects.
//
// The memory is XLA's, and is valid until the handler returns, whatever the consumer does. Device memory is
// ready only in the order of [xlaffi.Call.Stream].
func Export(c xlaffi.Call, b xlaffi.AnyBuffer, options Options) (*Tensor, error) {
	memory, err := export(c, b, options)
	if err != nil {
		return nil, fmt.Errorf("dlpack: export: %w", err)
	}
	t := &Tensor{loan: &loan{memory: memory, shape: b.String()}, legacy: options.Legacy}
	t.cleanup = runtime.AddCleanup(t, func(l *loan) { _ = l.close() }, t.loan) // There is nobody to tell.
	return t, nil
}

func export(c xlaffi.Call, b xlaffi.AnyBuffer, options Options) (cshim.Loan, error) {
	strides, err := b.Strides()
	if err != nil {
		return cshim.Loan{}, err
	}
	tensor, err := describe(c, b, options.DeviceType)
	if err != nil {
		return cshim.Loan{}, err
	}

	// The dims and strides follow the larger of the two structs.
	const head = unsafe.Sizeof(abi.DLManagedTensorVersioned{})
	memory, ok := cshim.NewLoan(head + uintptr(2*b.Rank()+1)*unsafe.Sizeof(0))
	if !ok {
		return memory, pjrt.Errorf(pjrt.ResourceExhausted, "out of memory")
	}
	numbers := unsafe.Slice((*int)(unsafe.Add(memory.Data(), head)), 2*b.Rank()+1)
	copy(numbers, b.Dims())
	copy(numbers[b.Rank():], strides)
	tensor.Shape, tensor.Strides = &numbers[0], &numbers[b.Rank()]

	if options.Legacy {
		*(*abi.DLManagedTensor)(memory.Data()) = abi.DLManagedTensor{Tensor: tensor, Deleter: cshim.LoanDeleter()}
		return memory, nil
	}
	managed := (*abi.DLManagedTensorVersioned)(memory.Data())
	*managed = abi.DLManagedTensorVersioned{Major: abi.DLMajorVersion, Minor: abi.DLMinorVersion, Deleter: cshim.LoanDeleter(), Tensor: tensor}
	if !b.Writeable() {
		managed.Flags = abi.DLReadOnly
	}
	return memory, nil
}

func describe(c xlaffi.Call, b xlaffi.AnyBuffer, device DeviceType) (abi.DLTensor, error) {
	tensor := abi.DLTensor{
		Data: uintptr(b.Pointer()), DeviceType: abi.DLCPU, Rank: int32(b.Rank()),
		Code: typeCode(b.Type()), Bits: uint8(b.Type().Bits()), Lanes: 1,
	}
	if b.IsHost() {
		return tensor, nil
	}
	if device <= abi.DLCPU {
		return tensor, pjrt.Errorf(pjrt.InvalidArgument, "%v is in device memory; set Options.DeviceType, such as to CUDA", b)
	}
	ordinal, err := c.DeviceOrdinal()
	tensor.DeviceType, tensor.DeviceID = int32(device), int32(ordinal)
	return tensor, err
}

var specialCodes = map[dtype.Type]uint8{
	dtype.Pred: abi.DLBool, dtype.BF16: abi.DLBFloat, dtype.F4E2M1FN: abi.DLFloat4E2M1FN,
	dtype.F8E3M4: abi.DLFloat8E3M4, dtype.F8E4M3: abi.DLFloat8E4M3, dtype.F8E4M3B11FNUZ: abi.DLFloat8E4M3B11FNUZ,
	dtype.F8E4M3FN: abi.DLFloat8E4M3FN, dtype.F8E4M3FNUZ: abi.DLFloat8E4M3FNUZ, dtype.F8E5M2: abi.DLFloat8E5M2,
	dtype.F8E5M2FNUZ: abi.DLFloat8E5M2FNUZ, dtype.F8E8M0FNU: abi.DLFloat8E8M0FNU,
}

func typeCode(element dtype.Type) uint8 {
	switch code, special := specialCodes[element]; {
	case special:
		return code
	case element.IsSigned():
		return abi.DLInt
	case element.IsUnsigned():
		return abi.DLUInt
	case element.IsComplex():
		return abi.DLComplex
	}
	return abi.DLFloat
}

// Pointer returns the address of the managed tensor, in C memory, for a consumer that will call its deleter
// once. It is nil after Close.
func (t *Tensor) Pointer() (pointer unsafe.Pointer) {
	t.ifOpen(func(l *loan) { l.lent, pointer = true, l.memory.Data() })
	return pointer
}

// CapsuleName returns the name that a Python capsule of Pointer must have.
func (t *Tensor) CapsuleName() string {
	if t != nil && t.legacy {
		return "dltensor"
	}
	return "dltensor_versioned"
}

// Reclaim calls the deleter, for a consumer that refused the tensor or only borrowed it, and so never will.
func (t *Tensor) Reclaim() { t.ifOpen(func(l *loan) { l.memory.Return() }) }

func (t *Tensor) ifOpen(use func(*loan)) {
	if t == nil || t.loan == nil {
		return
	}
	t.loan.mu.Lock()
	defer t.loan.mu.Unlock()
	if !t.loan.closed {
		use(t.loan)
	}
	runtime.KeepAlive(t)
}

// Close ends the loan. It fails if a consumer was given Pointer and has not called the deleter: return that
// error from the handler, since the consumer's array is about to dangle. A later call of the deleter is
// still safe. Close is idempotent.
func (t *Tensor) Close() error {
	if t == nil || t.loan == nil {
		return nil
	}
	t.cleanup.Stop()
	return t.loan.close()
}

func (l *loan) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	if !l.lent {
		l.memory.Return()
	}
	if !l.memory.End() {
		return pjrt.Errorf(pjrt.FailedPrecondition,
			"dlpack: close: the consumer still holds the %s, whose memory ends with the call; it must drop or copy it first", l.shape)
	}
	return nil
}
