package soak

import (
	"context"
	"slices"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// recipe is a program with the model of its results.
type recipe struct {
	operations []string
	opts       []pjrt.CompileOption
	// A result is factor * x + the request's delta + term, summed over the devices if there is a collective.
	factor, term        int32
	usesRequest, summed bool
}

var recipes = []recipe{
	{operations: []string{double}, factor: 2},
	{operations: []string{double, call(add.Name(), ""), shiftBy(5)}, opts: []pjrt.CompileOption{pjrt.Portable()}, factor: 2, term: 5, usesRequest: true},
	{operations: []string{call(addAsync.Name(), ""), allReduce}, opts: []pjrt.CompileOption{pjrt.Replicas(2)}, factor: 1, usesRequest: true, summed: true},
	{operations: []string{call(addAsync.Name(), ""), shiftBy(3)}, opts: []pjrt.CompileOption{pjrt.Replicas(2)}, factor: 1, term: 3, usesRequest: true},
	{operations: []string{shiftBy(1), call(addAsync.Name(), "")}, factor: 1, term: 1, usesRequest: true},
}

type executable struct {
	*pjrt.Executable
	*life
	recipe
	columns int
	// devices are all of the client's.
	devices []*pjrt.Device
}

func (m *machine) compile(t *rapid.T) {
	c, r, columns := need[*client](t, m, nil), pick(t, recipes), drawColumns(t)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	f := using(c.life)
	if oneIn(t, 8, "cancel meanwhile") {
		f = f.or(pjrt.Canceled, maybe)
		m.elsewhere(t, func() error { cancel(); return nil })
	}
	if exe, err := c.Compile(ctx, chain(columns, r.operations...), r.opts...); f.holds(t, err) {
		keep(m, &executable{exe, &life{client: c.life}, r, columns, c.Devices()})
	}
}

func (m *machine) reload(t *rapid.T) {
	e, c := need[*executable](t, m, nil), need[*client](t, m, nil)
	data, err := e.Serialize()
	if !using(e.life).holds(t, err) {
		return
	}
	if exe, err := c.Deserialize(context.Background(), data); using(c.life).holds(t, err) {
		keep(m, &executable{exe, &life{client: c.life}, e.recipe, e.columns, c.Devices()})
	}
}

// job is one execution: what goes in, and what should come of it.
type job struct {
	ctx  context.Context
	args [][]*pjrt.Buffer
	opts []pjrt.RunOption
	// refusal is for the checks before the execution starts, and failure for what comes after.
	refusal, failure forecast
	fillings         []*filling
	donated          []*life
	client           *life
	want             [][]int32
}

// drawArgument mostly gives a buffer that suits, old or new.
func (m *machine) drawArgument(t *rapid.T, e *executable, device *pjrt.Device, evenUnsettled bool) *buffer {
	evenWrong := oneIn(t, 20, "even wrong")
	b, ok := choose(t, m, func(b *buffer) bool {
		return (evenUnsettled || b.settled()) && (evenWrong || b.Device() == device && b.columns() == e.columns && !b.columnMajor)
	})
	if !ok || oneIn(t, 4, "new argument") {
		if b = m.uploadTo(t, device, e.client, e.columns, false); b == nil {
			panic(pass{})
		}
	}
	return b
}

func (m *machine) drawJob(t *rapid.T, evenUnsettled bool) (*executable, *job) {
	e := need[*executable](t, m, nil)
	ctx, cancel := context.WithCancel(context.Background())
	j, r := &job{ctx: ctx, client: e.client}, request{delta: rapid.Int32().Draw(t, "delta"), cancel: cancel}
	if !e.usesRequest {
		r.delta = 0
	} else if oneIn(t, 5, "fault") {
		r.fault = pick(t, faults)
		j.failure = j.failure.or(r.fault.code, yes)
	}
	j.opts = append(j.opts, requests.With(r))
	devices := e.Devices()
	if len(devices) == 0 {
		devices = append(devices, pick(t, e.devices))
		j.opts = append(j.opts, pjrt.OnDevice(devices[0]))
	}
	donates := oneIn(t, 3, "donate")
	if donates {
		j.opts = append(j.opts, pjrt.Donate(0))
	}

	used := []object{e}
	for _, device := range devices {
		b := m.drawArgument(t, e, device, evenUnsettled)
		j.args, j.fillings, used = append(j.args, []*pjrt.Buffer{b.Buffer}), append(j.fillings, b.filling), append(used, b)
		j.refusal = j.refusal.orIf(pjrt.InvalidArgument, b.Device() != device || b.columns() != e.columns || b.columnMajor)
		j.want = append(j.want, affine(b.want, e.factor, r.delta+e.term))
		if donates {
			j.donated = append(j.donated, b.life)
		}
	}
	if e.summed && j.refusal.fails == no {
		for i, v := range j.want[1] {
			j.want[0][i] += v
		}
		j.want[1] = j.want[0]
	}

	if oneIn(t, 6, "close meanwhile") {
		m.closeElsewhere(t, pick(t, used))
	}
	for _, o := range used {
		j.refusal = j.refusal.using(o.lifeOf())
	}
	if oneIn(t, 8, "cancel meanwhile") {
		j.refusal, j.failure = j.refusal.or(pjrt.Canceled, maybe), j.failure.or(pjrt.Canceled, maybe)
		m.elsewhere(t, func() error { cancel(); return nil })
	}
	return e, j
}

// donate notes that the donated arguments are closed, if the execution passed its checks.
func (j *job) donate(passed certainty) {
	for _, l := range j.donated {
		l.closed = max(l.closed, passed)
	}
}

// outcome adds the ways in which the execution fails once it has started.
func (j *job) outcome(f forecast) forecast {
	for _, code := range j.failure.codes {
		f = f.or(code, j.failure.fails)
	}
	for _, filling := range j.fillings {
		f = filling.outcome(f)
	}
	return f
}

// keepResults checks the results at once, unless they are closed.
func (m *machine) keepResults(t *rapid.T, j *job, results [][]*pjrt.Buffer) {
	require.Len(t, results, len(j.want))
	for i, want := range j.want {
		b := keep(m, &buffer{Buffer: results[i][0], life: &life{client: j.client}, want: want})
		if got, err := pjrt.ToSlice[int32](context.Background(), b.Buffer); b.readable().holds(t, err) {
			require.NoError(t, compare(got, want))
		}
	}
}

func (m *machine) run(t *rapid.T) {
	e, j := m.drawJob(t, false)
	results, err := make([][]*pjrt.Buffer, 1), error(nil)
	if len(j.args) == 1 {
		results[0], err = e.Run(j.ctx, j.args[0], j.opts...)
	} else {
		results, err = e.RunSharded(j.ctx, j.args, j.opts...)
	}
	// A run with an argument whose filling failed never starts.
	if err == nil || j.refusal.fails == no && !slices.ContainsFunc(j.fillings, func(f *filling) bool { return f != nil }) {
		j.donate(yes)
	} else if j.refusal.fails != yes {
		j.donate(maybe)
	}
	if j.outcome(j.refusal).holds(t, err) {
		m.keepResults(t, j, results)
	}
}

type started struct {
	*pjrt.Execution
	*life
	job   *job
	taken bool
}

func (m *machine) start(t *rapid.T) {
	e, j := m.drawJob(t, true)
	if x, err := e.Start(j.ctx, j.args, j.opts...); j.refusal.holds(t, err) {
		j.donate(yes)
		j.args = nil
		// An execution is not closed with its client, though its results are.
		keep(m, &started{Execution: x, life: &life{}, job: j})
	}
}

func (m *machine) wait(t *rapid.T) {
	x := need(t, m, func(x *started) bool {
		ends := !x.taken
		for _, f := range x.job.fillings {
			ends = ends && f.settled()
		}
		return ends
	})
	if results, err := x.Wait(context.Background()); x.job.outcome(using(x.life)).holds(t, err) {
		x.taken = true
		m.keepResults(t, x.job, results)
	}
}

type eager struct {
	*xlaffi.Eager
	*life
	owner *life
}

func (m *machine) callEagerly(t *rapid.T) {
	b := need(t, m, func(b *buffer) bool { return b.settled() && !b.columnMajor })
	e, ok := choose(t, m, func(e *eager) bool { return e.owner == b.client })
	if !ok {
		e = keep(m, &eager{xlaffi.NewEager(b.Device().Client(), 1), &life{}, b.client})
	}
	amount := pick(t, []int32{1, 2})
	results, err := e.Call(context.Background(), shift, []*pjrt.Buffer{b.Buffer}, map[string]any{"amount": amount})
	if b.readable().using(e.life).holds(t, err) {
		m.keepResults(t, &job{client: b.client, want: [][]int32{affine(b.want, 1, amount)}}, [][]*pjrt.Buffer{results})
	}
}
