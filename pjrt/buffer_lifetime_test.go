package pjrt_test

import (
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/lifetime"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
)

func TestForgottenBuffersOfEveryKindAreFreed(t *testing.T) {
	if !testenv.IsChild(t) {
		testenv.RunChild(t)
		return
	}
	func() {
		client, array := sure(pjrt.NewClient("cpu")), alignedFloats(1, 2, 3, 4)
		b, _, err := pjrt.FromHostAsync(client, array.HostArray, pjrt.MutableZeroCopy)
		require.NoError(t, err)
		sure(b.ExternalReference(t.Context()))
		sure(b.CopyTo(t.Context(), client.Devices()[1]))
		sure(pjrt.NewBufferView(client, pjrt.ForeignMemory{Pointer: unsafe.Pointer(&array.Data()[0]), Size: 16}, array.Shape()))
		manager, _, err := pjrt.NewTransferManager(client, array.Shape())
		require.NoError(t, err)
		sure(manager.Write(0, 0, array.Bytes()[:4]))
		require.NotZero(t, cshim.Notices())
	}()
	assert.Eventually(t, func() bool {
		runtime.GC()
		return lifetime.Owners() == 0 && cshim.Notices() == 0
	}, testenv.Patience(t), time.Millisecond)
}

func TestAHandlerCanTransferButNotWaitOnItsOwnClient(t *testing.T) {
	if !testenv.IsChild(t) { // A name is registered for good, so a repeated test needs a process of its own.
		testenv.RunChild(t)
		return
	}
	client := openCPU(t)
	_, pending := pendingPair(t, client)
	var waitErr error
	handler := xlaffi.Define("transfers", func(call xlaffi.Call, p struct{ Y xlaffi.Result[float32] }) error {
		_, waitErr = pending.ToHost(call.Context())
		b, err := pjrt.FromSlice(client, []float32{1, 2}, 2)
		if err != nil {
			return err
		}
		defer b.Close()
		return pjrt.CopyToSlice(call.Context(), b, p.Y.Data())
	})
	require.NoError(t, xlaffi.Register(client, handler))
	assertHolds[float32](t, runText(t, client, `func.func @main() -> tensor<2xf32> {
  %y = stablehlo.custom_call @transfers() {api_version = 4 : i32} : () -> tensor<2xf32>
  return %y : tensor<2xf32>
}`)[0], 1, 2)
	assertRefused(t, waitErr, pjrt.FailedPrecondition, "could deadlock")
}
