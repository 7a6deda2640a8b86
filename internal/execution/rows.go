package execution

import (
	"reflect"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/xlacall/xlacall/internal/status"
)

// Rows says which request each row of a run's batch belongs to. A row of none is padding.
type Rows struct {
	Size     int
	Requests []*Request
	// unshared are the types of user data that differ between the requests.
	unshared []*Key
}

// Request is one caller's part of a batch.
type Request struct {
	Start, End int
	// Record has the caller's context, user data and error. It is nil if the run's own does, since there is no other caller.
	Record *Record
	// Affected says that a handler with side effects has been given these rows, so they must not run again.
	Affected atomic.Bool
}

var (
	// ErrUnshared fails a run whose handler wants one value where the requests have several.
	ErrUnshared = status.Errorf(status.FailedPrecondition, "the joined calls have different values of it, so a handler must ask within Call.EachRow")
	// ErrNoRequests stops a run that is of use to nobody.
	ErrNoRequests = status.Errorf(status.Canceled, "all of the joined calls have failed or were canceled")
)

// ApplyToRequest gives a request the run's user data so far, and then applies its own options. It reports whether
// they set only what a Go handler can get for a row. Any other option needs a run of its own.
func ApplyToRequest[O option[L], L any](opts []O, run, own *Settings) (joinable bool, err error) {
	own.Values = slices.Clone(run.Values)
	run.OnEnd(own.End)
	launch := new(L)
	if err := ApplyAll(opts, own, launch); err != nil {
		return false, err
	}
	ownPointer := slices.ContainsFunc(own.Values, func(v Value) bool {
		inherited, _ := run.Get(v.Key)
		return v.Pointer != nil && !same(v.Go, inherited)
	})
	return !ownPointer && own.Observer == nil && own.LaunchID == 0 && reflect.ValueOf(launch).Elem().IsZero(), nil
}

// Join gives the run its rows, and the user data on which all requests that have not failed agree.
func (s *Settings) Join(rows *Rows) error {
	live := slices.DeleteFunc(slices.Clone(rows.Requests), func(r *Request) bool { return r.Record.Failure() != nil })
	if len(live) == 0 {
		return ErrNoRequests
	}
	var seen []*Key
	for _, r := range live {
		for _, v := range r.Record.Values {
			if slices.Contains(seen, v.Key) {
				continue
			}
			seen = append(seen, v.Key)
			if slices.ContainsFunc(live, func(other *Request) bool {
				value, ok := other.Record.Get(v.Key)
				return !ok || !same(v.Go, value)
			}) {
				rows.unshared = append(rows.unshared, v.Key)
			} else {
				s.Set(v)
			}
		}
	}
	s.Rows = rows
	return nil
}

// Shares reports whether all requests have the same value of that type of user data, or none.
func (r *Rows) Shares(key *Key) bool { return !slices.Contains(r.unshared, key) }

// same reports whether a and b are equal, or are copies of one value that Go cannot compare, such as a map.
func same(a, b any) bool {
	type words = [2]unsafe.Pointer
	return *(*words)(unsafe.Pointer(&a)) == *(*words)(unsafe.Pointer(&b)) || reflect.ValueOf(a).Comparable() && a == b
}
