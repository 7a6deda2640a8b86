package runner

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnArenaIsNotKeptAfterALargeUse(t *testing.T) {
	var job arenas
	used, err := job.take()
	require.NoError(t, err)
	top, end := used.bounds()
	assert.Zero(t, top%64)
	assert.EqualValues(t, 1<<30, end-top)

	binary.NativeEndian.PutUint64(used.memory[arenaSize:], uint64(top+keptSize+1024)) // As compiled code does.
	job.put(used)
	again, err := job.take()
	require.NoError(t, err)
	assert.True(t, used == again, "the job's next range has it") // Same would print the memory.

	job.put(used)
	job.release()
	next, err := job.take()
	require.NoError(t, err)
	assert.Zero(t, next.highest())
}
