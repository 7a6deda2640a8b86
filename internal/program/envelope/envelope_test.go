package envelope_test

import (
	"bytes"
	"crypto/sha256"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/program/envelope"
)

// versionOne was assembled from docs/formats.md, not by Seal. Users have such files on disk:
// every later release must open these very bytes.
const versionOne = "\x89XLACALL" +
	"\x01\x00\x00\x00" + "\x2a\x00\x00\x00" + "\x04\x00\x00\x00\x00\x00\x00\x00" +
	"\x0a\x03cpu" + "\x12\x02v1" + "\x1a\x040.81" + "\x22\x061.13.3" + "\x2a\x05amd64" +
	"\x32\x04avx2" + "\x3a\x01f" + "\x3a\x01g" +
	"code" +
	"\x28\x44\x10\xc2\xe2\x61\x1f\x4a\x72\xc0\x9a\x20\x22\x69\x87\xc0" +
	"\x01\x9d\x68\xab\x0b\x6f\xae\x27\xbb\xce\x25\x69\x9b\xd0\x48\x54"

var header = envelope.Header{
	Origin:      envelope.Origin{Platform: "cpu", PlatformVersion: "v1", PJRT: "0.81", StableHLO: "1.13.3", Arch: "amd64"},
	CPUFeatures: []string{"avx2"},
	Targets:     []string{"f", "g"},
}

func withChecksum(body []byte) []byte {
	sum := sha256.Sum256(body)
	return append(bytes.Clone(body), sum[:]...)
}

func unsealed() []byte { return []byte(versionOne[:len(versionOne)-sha256.Size]) }

func TestVersionOneLayout(t *testing.T) {
	got, payload, err := envelope.Open([]byte(versionOne))
	require.NoError(t, err)
	require.Equal(t, header, got)
	require.Equal(t, "code", string(payload))
	require.Equal(t, []byte(versionOne), envelope.Seal(header, payload))
}

func TestEveryFlippedBitAndEveryCutIsAnError(t *testing.T) {
	for bit := range 8 * len(versionOne) {
		data := []byte(versionOne)
		_, _, err := envelope.Open(data[:bit/8])
		require.Error(t, err)

		data[bit/8] ^= 1 << (bit % 8)
		want := envelope.ErrDamaged
		if bit < 64 {
			want = envelope.ErrNotEnvelope
		}
		_, _, err = envelope.Open(data)
		require.ErrorIs(t, err, want, "bit %d", bit)
	}
}

func TestNewerVersionIsNamed(t *testing.T) {
	data := unsealed()
	data[8] = 2
	_, _, err := envelope.Open(withChecksum(data))
	require.ErrorIs(t, err, envelope.ErrNewer)
	require.ErrorContains(t, err, "version 2")
}

func TestUnknownHeaderFieldIsSkipped(t *testing.T) {
	data := bytes.Replace(unsealed(), []byte("\x3a\x01g"), []byte("\x7a\x01g"), 1)
	got, _, err := envelope.Open(withChecksum(data))
	require.NoError(t, err)
	require.Equal(t, []string{"f"}, got.Targets)
}

// FuzzOpen adds a right checksum, so that the fuzzer gets past it.
func FuzzOpen(f *testing.F) {
	f.Add(unsealed())
	f.Fuzz(func(t *testing.T, body []byte) {
		h, payload, err := envelope.Open(withChecksum(body))
		if err != nil {
			return
		}
		again, samePayload, err := envelope.Open(envelope.Seal(h, payload))
		require.NoError(t, err)
		require.Equal(t, h, again)
		require.Equal(t, payload, samePayload)
	})
}
