package compiler

import (
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/kernel/compiler/interpret"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/testdata/jobs"
)

var update = flag.Bool("update", false, "write the golden files")

func verify(_ string, p *ir.Program) error { return p.Verify() }

// Each pass has a folder in testdata, with a small kernel and what the pass makes of it.
func TestGolden(t *testing.T) {
	for _, name := range Passes() {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join("testdata", name)
			require.DirExists(t, dir, "a new pass needs a kernel that shows what it does")
			var previous, got string
			out, err := Generate(t.Context(), dir, verify, func(pass string, p *ir.Program) error {
				if pass == name && previous != p.String() {
					got = fmt.Sprintf("-- before --\n%s-- after --\n%s", previous, p)
				}
				previous = p.String()
				return nil
			})
			require.NoError(t, err)
			if got == "" { // The pass only draws conclusions.
				got = "-- report --\n" + strings.Join(out.Report, "\n") + "\n"
			}
			golden := filepath.Join(dir, "golden.txt")
			if *update {
				require.NoError(t, os.WriteFile(golden, []byte(got), 0o644))
			}
			want, err := os.ReadFile(golden)
			require.NoError(t, err)
			assert.Equal(t, string(want), got, "if the change is meant, run this test with -update")
		})
	}
}

func TestEachPassKeepsGosResults(t *testing.T) {
	const members, n = 3, 150
	random := rand.New(rand.NewPCG(1, 2))
	x := make([]int32, members*n)
	for i := range x {
		x[i] = random.Int32N(200) - 100
	}
	encode := func(numbers []int32) []byte {
		bytes, err := binary.Append(nil, binary.LittleEndian, numbers)
		require.NoError(t, err)
		return bytes
	}
	var seen []string
	_, err := Generate(t.Context(), "testdata/jobs", verify, func(pass string, p *ir.Program) error {
		seen = append(seen, pass)
		for i, job := range jobs.All {
			want := make([]int32, len(x))
			got := encode(want)
			for member := range members {
				job(x[member*n:][:n], want[member*n:][:n])
			}
			m := interpret.New(10_000_000)
			args := []interpret.Arg{{Data: m.Buffer(encode(x)), Len: n, Step: n}, {Data: m.Buffer(got), Len: n, Step: n}}
			require.NoError(t, m.Run(p.Entries[i], args, 0, members), "%s after %s", p.Entries[i].Name, pass)
			require.Equal(t, encode(want), got, "%s after %s", p.Entries[i].Name, pass)
		}
		return nil
	})
	require.NoError(t, err)
	assert.Subset(t, seen, Passes())
}
