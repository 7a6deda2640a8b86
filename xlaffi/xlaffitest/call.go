package xlaffitest

import (
	"context"
	"errors"
	"fmt"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
)

// call is one Site.Run, which may call the handler several times.
type call struct {
	site       *Site
	record     *execution.Record
	forms      *handler.Forms
	operands   []Array
	number     uint64
	repeatable bool // nothing can tell that the handler ran again
}

// outcome is what one run of the handler left.
type outcome struct {
	results []Array
	junk    [][]int // for each result, the row-major indices of the elements that still hold junk
	faults  []error
}

func (c *call) run(ctx context.Context) ([]Array, error) {
	first, err := c.attempt(someJunk)
	disagreement := c.compareForms(ctx, first, err)
	if err != nil {
		return nil, errors.Join(err, c.site.during("run", disagreement))
	}
	faults := append(first.faults, disagreement)
	for _, mistake := range c.site.derived.Mistakes {
		faults = append(faults, fmt.Errorf("%w: %w", ErrDeclaration, mistake))
	}
	if c.site.declared.WritesAll && !c.site.config.AllowUnwritten {
		faults = append(faults, c.checkWritesAll(first)...)
	}
	return first.results, c.site.during("run", errors.Join(faults...))
}

// attempt runs the handler on fresh memory.
func (c *call) attempt(start contents) (*outcome, error) {
	s := c.site
	m, err := newMemory(s.declared, c.operands, newJunk(c.number, c.operands, start == otherJunk))
	if err != nil {
		return nil, s.during("run", err)
	}
	if start == zeros {
		m.clearResults()
	}
	err = c.serve(m)
	o := &outcome{faults: m.faults()}
	for _, what := range s.site.Audit(shapesOf(s.declared.Operands), shapesOf(s.declared.Results)) {
		o.faults = append(o.faults, fmt.Errorf("%w: %s", ErrReadOnly, what))
	}
	for i, result := range m.results {
		if s.unwanted(i) {
			o.results, o.junk = append(o.results, newArray(result.read().Shape())), append(o.junk, nil)
			continue
		}
		o.results, o.junk = append(o.results, result.read()), append(o.junk, result.stillJunk())
	}
	m.poison()
	o.faults = append(o.faults, s.retire(m))
	if err != nil {
		return nil, errors.Join(err, s.during("run", errors.Join(o.faults...)))
	}
	return o, nil
}

// serve takes the handler through the stages of one execution.
func (c *call) serve(m *memory) (err error) {
	s, host := c.site, c.site.newHost(c.record)
	stages := []int32{abi.StageExecute}
	if s.config.AllStages || s.config.Device != nil {
		stages = []int32{abi.StagePrepare, abi.StageInitialize, abi.StageExecute}
	}
	if device := s.config.Device; device != nil {
		host.stream = device.open(m)
		defer func() { err = errors.Join(err, s.during("run", device.finish(host.stream, m))) }()
	}
	for _, stage := range stages {
		frame := &abi.CallFrame{Stage: stage, Attrs: s.attrs.List()}
		if stage != abi.StagePrepare {
			frame.Operands, frame.Results = frameList(m.operands), frameList(m.results)
		}
		err := s.site.Serve(handler.Request{Frame: frame, Host: host, Record: c.record})
		eraseFrame(frame)
		if err != nil {
			return err
		}
	}
	if host.future != nil {
		return <-host.future
	}
	return nil
}
