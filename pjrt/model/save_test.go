package model_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/tests/modeltest"
)

func saved(t *testing.T, s *model.Session) []byte {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, s.Save(t.Context(), &file))
	return file.Bytes()
}

func add(t *testing.T, s *model.Session, amount float32) float32 {
	t.Helper()
	return values[float32](t, call(t, s, "add", model.Inputs{"amounts": array([]float32{amount}, 1)}), "total")[0]
}

func TestAForkGoesItsOwnWay(t *testing.T) {
	s := newSession(t, weighted(t, 2), 1)
	fresh := must(s.Fork(t.Context()))
	store(t, s, 1)
	fork := must(s.Fork(t.Context()))
	assert.EqualValues(t, 11, store(t, s, 10))
	require.NoError(t, s.Close())
	assert.EqualValues(t, 101, store(t, fork, 100))
	assert.EqualValues(t, 5, store(t, fresh, 5))
	_, err := s.Fork(t.Context())
	assert.ErrorContains(t, err, "the session is closed")
}

func TestASessionIsRestoredOnAnotherClient(t *testing.T) {
	s, path := newSession(t, weighted(t, 1), 1), filepath.Join(t.TempDir(), "session")
	store(t, s, 1)
	require.NoError(t, s.SaveFile(t.Context(), path))
	store(t, s, 2)
	first, m := must(os.ReadFile(path)), weighted(t, 2)
	both := bytes.NewReader(slices.Concat(first, saved(t, s)))
	restored := must(m.RestoreSession(t.Context(), both))
	assert.Equal(t, first, saved(t, restored))
	assert.EqualValues(t, 101, store(t, must(restored.Fork(t.Context())), 100))
	assert.EqualValues(t, 11, store(t, restored, 10))
	assert.EqualValues(t, 13, store(t, must(m.RestoreSession(t.Context(), both)), 10))

	require.NoError(t, s.Close())
	assert.ErrorContains(t, s.SaveFile(t.Context(), path), "the session is closed")
	assert.Equal(t, first, must(os.ReadFile(path)), "a failed save leaves the earlier file")
}

// version1 is a session of the model "small" with the total 42, as another process wrote it. Every release must restore it.
const version1 = `
89584c4153455353010000008b0000007b226d6f64656c223a2237643034386362333138626366363539333137653334316265326539396234313466
393466616138376333343932616661396131313131383933393536646334222c2273697a6573223a7b7d2c22617272617973223a5b7b226e616d6522
3a227374617465222c2274797065223a22663332222c227368617065223a5b5d7d5d7d7487bc463624ffc33e46135fdb03ea2f369b84bb4597a8580b
a5154c8cca226800002842bebff2dc6a659aaeb66fcf8e03d73d970f3be198217b78e2b85211a82975a8dc`

func TestASessionOfVersion1(t *testing.T) {
	m := load(t, newClient(t, 1), "testdata/small")
	file := must(hex.DecodeString(strings.Join(strings.Fields(version1), "")))
	assert.EqualValues(t, 43, add(t, must(m.RestoreSession(t.Context(), bytes.NewReader(file))), 1))

	for i := range file {
		damaged := slices.Clone(file)
		damaged[i] ^= 1
		for _, data := range [][]byte{damaged, file[:i]} {
			_, err := m.RestoreSession(t.Context(), bytes.NewReader(data))
			want := pjrt.DataLoss
			if i < len("\x89XLASESS") {
				want = pjrt.InvalidArgument
			}
			require.Equal(t, want, pjrt.CodeOf(err), "byte %d: %v", i, err)
		}
	}

	later := file[:16+binary.LittleEndian.Uint32(file[12:])]
	later[8] = 2
	sum := sha256.Sum256(later)
	_, err := m.RestoreSession(t.Context(), bytes.NewReader(append(later, sum[:]...)))
	assert.ErrorContains(t, err, "has version 2, and this release reads version 1")
	assert.NoError(t, m.Close())
}

func TestASessionOfAnotherModelIsRefused(t *testing.T) {
	client := newClient(t, 1)
	s := newSession(t, load(t, client, modeltest.Copy(t, "weighted")), 1)
	store(t, s, 1)
	file, other := saved(t, s), retrained(t, client)
	_, err := other.RestoreSession(t.Context(), bytes.NewReader(file))
	assert.Equal(t, pjrt.FailedPrecondition, pjrt.CodeOf(err))
	assert.ErrorContains(t, err, "other weights or programs")
	assert.EqualValues(t, 3, store(t, must(other.RestoreSession(t.Context(), bytes.NewReader(file), model.FromAnyVersion())), 2))

	renamed := modeltest.Copy(t, "weighted")
	editManifest(t, renamed, `"name":"next"`, `"name":"position"`)
	for dir, want := range map[string]string{renamed: `has "next" as s32[], where this model's has "position"`, "testdata/small": `"batch"`} {
		_, err = load(t, client, dir).RestoreSession(t.Context(), bytes.NewReader(file), model.FromAnyVersion())
		assert.ErrorContains(t, err, want)
	}
	_, err = other.RestoreSession(t.Context(), nil)
	assert.ErrorContains(t, err, "is nil")
	assert.ErrorContains(t, s.Save(t.Context(), nil), "is nil")
}
