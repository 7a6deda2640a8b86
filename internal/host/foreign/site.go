package foreign

import (
	"context"
	"fmt"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
)

// Target is what the wrappers need to know of a handler.
type Target struct {
	Name string
	// KeepsOutcome says that an interruption must not fail a call that has returned, because the call goes on in
	// the background, or because the host must learn its result in order to release it.
	KeepsOutcome bool
	// Instantiate prepares a call site that has no hidden operands.
	Instantiate func(handler.Request) (handler.Site, error)
}

// NewSite prepares a call site. A plain one under package pjrt gets no wrapper, and so pays nothing.
func (t *Target) NewSite(r handler.Request) (handler.Site, error) {
	h, stripped, err := readHidden(r.Frame)
	if err != nil {
		return nil, fmt.Errorf("xlaffi: instantiate %s: %w", t.Name, err)
	}
	if h.raises {
		return raisingSite{t.Name}, nil
	}
	r.Frame = stripped
	inner, err := t.Instantiate(r)
	switch {
	case err != nil:
		return nil, err
	case h != hidden{}:
		return &hidingSite{site{inner, t}, h}, nil
	case r.Record == nil:
		return &site{inner, t}, nil
	}
	return inner, nil
}

// site gives a call that has no record one that Interrupt cancels.
type site struct {
	handler.Site
	target *Target
}

func (s *site) Serve(r handler.Request) error {
	if r.Record != nil {
		return s.Site.Serve(r)
	}
	p := current.Load()
	r.Record = p.record
	if err := s.Site.Serve(r); err != nil || !p.interrupted.Load() {
		return err
	}
	return s.interrupted()
}

// interrupted fails a call that ignored its context. The host may resume before the next call of a loop starts,
// so only this stops the loop.
func (s *site) interrupted() error {
	if s.target.KeepsOutcome {
		return nil
	}
	return s.refuse(nil, context.Canceled)
}

func (s *site) refuse(record *execution.Record, cause error) error {
	err := fmt.Errorf("xlaffi: call %s: %w", s.target.Name, cause)
	if record != nil {
		record.Fail(err)
	}
	return err
}
