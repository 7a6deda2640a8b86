package runner

import (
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

	clear(used.memory[:keptSize+1024])
	job.put(used)
	again, err := job.take()
	require.NoError(t, err)
	assert.Same(t, used, again, "the job's next range has it")

	job.put(used)
	job.release()
	next, err := job.take()
	require.NoError(t, err)
	assert.NotSame(t, used, next)
}
