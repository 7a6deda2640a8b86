package manual_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/dlpack"
)

// The public constants are written as numbers, so that go doc shows no internal name.
func TestPublicConstantsHaveXLAsNumbers(t *testing.T) {
	for code, want := range map[pjrt.Code]status.Code{
		pjrt.OK: status.OK, pjrt.Canceled: status.Canceled, pjrt.Unknown: status.Unknown, pjrt.InvalidArgument: status.InvalidArgument,
		pjrt.DeadlineExceeded: status.DeadlineExceeded, pjrt.NotFound: status.NotFound, pjrt.AlreadyExists: status.AlreadyExists,
		pjrt.PermissionDenied: status.PermissionDenied, pjrt.ResourceExhausted: status.ResourceExhausted,
		pjrt.FailedPrecondition: status.FailedPrecondition, pjrt.Aborted: status.Aborted, pjrt.OutOfRange: status.OutOfRange,
		pjrt.Unimplemented: status.Unimplemented, pjrt.Internal: status.Internal, pjrt.Unavailable: status.Unavailable,
		pjrt.DataLoss: status.DataLoss, pjrt.Unauthenticated: status.Unauthenticated,
	} {
		assert.EqualValues(t, want, code)
	}
	assert.Equal(t, []xlaffi.Stage{abi.StageInstantiate, abi.StagePrepare, abi.StageInitialize, abi.StageExecute},
		[]xlaffi.Stage{xlaffi.Instantiate, xlaffi.Prepare, xlaffi.Initialize, xlaffi.Execute})
	assert.Equal(t, []dlpack.DeviceType{abi.DLCUDA, abi.DLROCM}, []dlpack.DeviceType{dlpack.CUDA, dlpack.ROCm})
}
