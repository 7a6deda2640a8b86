package execution

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func joined(q *Queue, claims ...Claim) *place {
	p := new(place)
	p.join(q, claims)
	return p
}

// inside reports for each run whether it has been admitted.
func inside(places ...*place) (admitted []bool) {
	for _, p := range places {
		admitted = append(admitted, p.entries == nil)
	}
	return admitted
}

func TestWhoMayFollowWhom(t *testing.T) {
	followers := []Mode{Shared, Inline, Serial, Exclusive}
	for first, want := range map[Mode][]bool{
		Shared:    {true, true, true, false},
		Inline:    {true, true, false, false},
		Serial:    {false, false, false, false},
		Exclusive: {false, false, false, false},
	} {
		for i, second := range followers {
			q, lane := NewQueue(), NewLane(8)
			a, b := joined(q, Claim{lane, first}), joined(q, Claim{lane, second})
			assert.Equal(t, []bool{true, want[i]}, inside(a, b), "%x after %x", second, first)
			a.leave()
			assert.Equal(t, []bool{true}, inside(b))
			b.leave()
			assert.Zero(t, lane.state.Load())
		}
	}
}

func TestASerialRunFollowsAnInlineOneThatHasStarted(t *testing.T) {
	q, lane := NewQueue(), NewLane(8)
	small, large, late := joined(q, Claim{lane, Inline}), joined(q, Claim{lane, Serial}), joined(q, Claim{lane, Inline})
	require.Equal(t, []bool{true, false, false}, inside(small, large, late), "nobody overtakes")
	small.started()
	small.started()
	require.Equal(t, []bool{true, false}, inside(large, late))
	small.leave()
	large.leave()
	require.Equal(t, []bool{true}, inside(late))
	late.leave()
	require.Zero(t, lane.state.Load())
}

func TestARunThatGivesUpLetsInThoseBehindIt(t *testing.T) {
	q, left, right := NewQueue(), NewLane(2), NewLane(2)
	first := joined(q, Claim{left, Shared})
	both := joined(q, Claim{left, Exclusive}, Claim{right, Exclusive})
	a, b, c := joined(q, Claim{right, Shared}), joined(q, Claim{right, Shared}), joined(q, Claim{right, Shared})
	require.Equal(t, []bool{true, false, false, false, false}, inside(first, both, a, b, c))
	both.leave()
	require.Equal(t, []bool{true, true, false}, inside(a, b, c))
}

func joinedAny(q *Queue, claims []Claim, first int, patient bool) *place {
	p := new(place)
	p.joinAny(q, claims, first, patient)
	return p
}

func TestARunThatMayChooseTakesAnEmptyLaneAndThenOneWithRoom(t *testing.T) {
	q, claims := NewQueue(), []Claim{{NewLane(2), Shared}, {NewLane(2), Shared}}
	for _, want := range []int{1, 0, 1, 0} {
		assert.Equal(t, claims[want:want+1], joinedAny(q, claims, 1, false).claims)
	}
	assert.Equal(t, []bool{false}, inside(joinedAny(q, claims, 1, false)))
}

func TestARunThatMayChooseKeepsItsPlaceInEveryLine(t *testing.T) {
	q, claims := NewQueue(), []Claim{{NewLane(1), Serial}, {NewLane(1), Serial}}
	left, right := joined(q, claims[0]), joined(q, claims[1])
	patient, chooser, last := joinedAny(q, claims, 0, true), joinedAny(q, claims, 0, false), joined(q, claims[1])
	right.leave()
	require.Equal(t, []bool{false, true, false}, inside(patient, chooser, last))
	patient.widen(claims)
	chooser.leave()
	require.Equal(t, []bool{false, true}, inside(patient, last))
	last.leave()
	require.Equal(t, claims[1:], patient.claims)
	patient.leave()
	left.leave()
	assert.Zero(t, claims[0].Lane.state.Load()+claims[1].Lane.state.Load())
}

func TestRandomRunsKeepTheRulesAndLeaveNothing(t *testing.T) {
	const capacity = 3
	q, lanes := NewQueue(), []*Lane{NewLane(capacity), NewLane(capacity)}
	var running, alone [2]atomic.Int32
	var served, gaveUp atomic.Int32
	run := func(random *rand.Rand, ticket *Ticket) {
		mode, used := []Mode{Shared, Inline, Serial, Exclusive}[random.IntN(4)], []int{random.IntN(2)}
		if mode == Exclusive {
			used = []int{0, 1}
		}
		var claims []Claim
		for _, i := range used {
			claims = append(claims, Claim{lanes[i], mode})
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if random.IntN(4) == 0 {
			go cancel()
		}
		defer ticket.Leave()
		if random.IntN(3) > 0 {
			ticket.Join(q, claims)
		} else if i, err := chooseAny(ctx, ticket, q, []Claim{{lanes[0], mode}, {lanes[1], mode}}, random.IntN(3)-1); err == nil {
			used = []int{i}
		}
		if ticket.Wait(ctx, q.Lineage(nil)) != nil {
			gaveUp.Add(1)
			return
		}
		served.Add(1)
		for _, i := range used {
			n := running[i].Add(1)
			defer running[i].Add(-1)
			assert.True(t, n <= capacity && (n == 1 || mode != Exclusive), "%d runs are inside", n)
			if mode == Serial || mode == Exclusive {
				assert.EqualValues(t, 1, alone[i].Add(1))
				defer alone[i].Add(-1)
			}
		}
		if random.IntN(2) == 0 {
			ticket.devices.started()
		}
		runtime.Gosched()
	}
	var group sync.WaitGroup
	for seed := range uint64(16) {
		group.Go(func() {
			random, ticket := rand.New(rand.NewPCG(seed, 0)), new(Ticket)
			for range 1000 {
				run(random, ticket)
			}
		})
	}
	group.Wait()
	assert.Positive(t, served.Load())
	assert.Positive(t, gaveUp.Load())
	for _, lane := range append(lanes, threadClaim[0].Lane) {
		assert.Zero(t, lane.state.Load())
	}
}

func TestARunThatAHandlerWaitsForNeedsNoThreadOfTheLimit(t *testing.T) {
	for range MaxThreads {
		defer joined(threadQueue, threadClaim...).leave()
	}
	outer, q := NewQueue(), NewQueue()
	var nested Ticket
	nested.Join(q, []Claim{{NewLane(1), Shared}})
	defer nested.Leave()
	require.NoError(t, nested.Wait(t.Context(), q.Lineage(outer.Lineage(nil))))
	other := joined(threadQueue, threadClaim...)
	defer other.leave()
	require.Equal(t, []bool{false}, inside(other))
}

func chooseAny(ctx context.Context, ticket *Ticket, q *Queue, claims []Claim, home int) (int, error) {
	ticket.JoinAny(q, claims, home)
	return ticket.Choose(ctx, nil, claims, home)
}
