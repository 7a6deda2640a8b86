package execution

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// Queue holds the runs of one client until the plugin can start them. A run that waits inside the plugin blocks a
// thread and cannot be withdrawn. One that waits here costs neither.
type Queue struct {
	root Lineage
	mu   sync.Mutex // guards the waiting lists of its lanes
}

// NewQueue returns a queue with no lanes.
func NewQueue() *Queue {
	q := new(Queue)
	q.root.queue = q
	return q
}

// Lane is something that runs take turns on, such as a device. They are admitted in the order of their arrival.
type Lane struct {
	// state lets a run come and go without the lock while nobody waits.
	state    atomic.Uint64
	capacity uint64
	waiting  list.List // of *place
}

// The parts of a lane's state.
const (
	oneRunning   = 1
	oneLaunching = 1 << 16
	blocked      = 1 << 32 // by a Serial or Exclusive run
	contended    = 1 << 33 // the waiting list is not empty

	runningMask   = oneLaunching - oneRunning
	launchingMask = blocked - oneLaunching
)

// NewLane returns a lane for that many runs at once, to be used with one queue.
func NewLane(capacity int) *Lane { return &Lane{capacity: uint64(capacity)} }

// Mode is the way in which a run uses a lane. Its value is what the run adds to the lane's state.
type Mode uint64

const (
	// Shared runs go on beside each other.
	Shared Mode = oneRunning
	// Inline is Shared for the CPU plugin, which queues such a run after all if a Serial one reaches it first. So
	// Serial runs wait until an Inline one has started.
	Inline Mode = oneRunning + oneLaunching
	// Serial keeps all later runs out until it ends.
	Serial Mode = oneRunning + blocked
	// Exclusive also waits for all earlier runs to end. It is told from Serial by counting as launching.
	Exclusive Mode = oneRunning + oneLaunching + blocked
)

func (l *Lane) admits(state uint64, mode Mode) bool {
	switch running := state & runningMask; {
	case state&blocked != 0 || running >= l.capacity:
		return false
	case mode == Exclusive:
		return running == 0
	case mode == Serial:
		return state&launchingMask == 0
	}
	return true
}

// Claim is a lane that a run needs.
type Claim struct {
	Lane *Lane
	Mode Mode
}

// Choices says how an executable for one device uses each of its client's devices, in the client's order.
type Choices struct{ Claims []Claim }

// ForAnySize returns claims on the same lanes that hold for a program of any size, and not only for a tiny one.
func ForAnySize(claims []Claim) []Claim {
	claims = slices.Clone(claims)
	for i := range claims {
		if claims[i].Mode == Inline {
			claims[i].Mode = Serial
		}
	}
	return claims
}

// place is a run's place in a queue: waiting for all of its lanes or for any one of them, or holding what it waited for.
type place struct {
	queue  *Queue
	claims []Claim
	// launching says that an Inline run has not been seen to start. Such a run holds one lane.
	launching atomic.Bool

	// These are set only if the run has had to wait.
	admitted chan struct{}
	entries  []*list.Element // nil again once it is admitted
	anyOne   bool            // claims shrinks to the one that admits it
}

// join takes the lanes at once if it can, and otherwise gets in line for them.
func (p *place) join(q *Queue, claims []Claim) {
	p.reset(q, claims)
	if len(claims) > 1 || !claims[0].take() {
		p.getInLine(false)
	}
}

// joinAny takes one of the lanes at once if it can, looking from the first-th on: an empty one, or else one with room.
// Otherwise it gets in line for all of them, or if it is patient, only for the first-th until widen.
func (p *place) joinAny(q *Queue, claims []Claim, first int, patient bool) {
	p.reset(q, claims)
	for _, onlyEmpty := range [...]bool{true, false} {
		for n := range claims {
			i := (first + n) % len(claims)
			if (!onlyEmpty || claims[i].Lane.state.Load() == 0) && claims[i].take() {
				p.claims = claims[i : i+1]
				return
			}
		}
	}
	if patient {
		p.claims = claims[first : first+1]
	}
	p.getInLine(true)
}

// widen gets a patient run in line for the other lanes too, if it is still waiting. It keeps the place that it has.
func (p *place) widen(claims []Claim) {
	p.queue.mu.Lock()
	defer p.queue.mu.Unlock()
	if p.entries == nil {
		return
	}
	own, entry := p.claims[0], p.entries[0]
	p.claims, p.entries = claims, nil
	for _, c := range claims {
		if c == own {
			p.entries = append(p.entries, entry)
		} else {
			p.enlist(c.Lane)
		}
	}
	admitWaiting(claims)
}

func (p *place) reset(q *Queue, claims []Claim) {
	p.queue, p.claims, p.admitted = q, claims, nil
	if claims[0].Mode == Inline {
		p.launching.Store(true)
	}
}

func (p *place) getInLine(anyOne bool) {
	p.queue.mu.Lock()
	defer p.queue.mu.Unlock()
	p.admitted, p.anyOne = make(chan struct{}), anyOne
	for _, c := range p.claims {
		p.enlist(c.Lane)
	}
	admitWaiting(p.claims)
}

func (p *place) enlist(l *Lane) {
	l.state.Or(contended)
	p.entries = append(p.entries, l.waiting.PushBack(p))
}

func (c Claim) take() bool {
	for {
		state := c.Lane.state.Load()
		if state&contended != 0 || !c.Lane.admits(state, c.Mode) {
			return false
		}
		if c.Lane.state.CompareAndSwap(state, state+uint64(c.Mode)) {
			return true
		}
	}
}

// admitWaiting admits the runs at the front of these lanes, and then those that come to the front of any lane by
// that. The queue is locked, and nothing but this function adds a run to a contended lane.
func admitWaiting(claims []Claim) {
	for work := [][]Claim{claims}; len(work) > 0; work = work[1:] {
		for _, c := range work[0] {
			front := c.Lane.waiting.Front()
			if front == nil {
				continue
			}
			p := front.Value.(*place)
			granted := p.grantable()
			if granted == nil {
				continue
			}
			for _, own := range granted {
				own.Lane.state.Add(uint64(own.Mode))
			}
			p.unlist()
			work = append(work, p.claims)
			p.claims = granted
			close(p.admitted)
		}
	}
}

// grantable returns the claims that a waiting run can have now, or nil if it must go on waiting.
func (p *place) grantable() []Claim {
	for i, c := range p.claims {
		next := c.Lane.waiting.Front() == p.entries[i] && c.Lane.admits(c.Lane.state.Load(), c.Mode)
		if next && p.anyOne {
			return p.claims[i : i+1]
		}
		if !next && !p.anyOne {
			return nil
		}
	}
	if p.anyOne {
		return nil
	}
	return p.claims
}

func (p *place) unlist() {
	for i, c := range p.claims {
		if c.Lane.waiting.Remove(p.entries[i]); c.Lane.waiting.Len() == 0 {
			c.Lane.state.And(^uint64(contended))
		}
	}
	p.entries = nil
}

func (p *place) await(ctx context.Context, client *Queue) error {
	if p.admitted == nil {
		return nil
	}
	return client.Await(ctx, p.admitted)
}

// started lets Serial runs follow an Inline one.
func (p *place) started() {
	if p.launching.Swap(false) {
		p.give(p.claims[0].Lane, oneLaunching)
	}
}

// leave gives up the lanes, or the place in line for them. It does nothing unless join came before.
func (p *place) leave() {
	if p.queue == nil {
		return
	}
	launching := p.launching.Load() && p.launching.Swap(false)
	if p.admitted == nil || !p.withdraw() {
		for _, c := range p.claims {
			if c.Mode == Inline && !launching {
				c.Mode = Shared
			}
			p.give(c.Lane, uint64(c.Mode))
		}
	}
	p.queue, p.claims = nil, nil
}

// withdraw reports whether the run was still waiting.
func (p *place) withdraw() bool {
	p.queue.mu.Lock()
	defer p.queue.mu.Unlock()
	if p.entries == nil {
		return false
	}
	p.unlist()
	admitWaiting(p.claims)
	return true
}

func (p *place) give(l *Lane, amount uint64) {
	if l.state.Add(-amount)&contended != 0 {
		p.queue.mu.Lock()
		defer p.queue.mu.Unlock()
		admitWaiting([]Claim{{Lane: l}})
	}
}
