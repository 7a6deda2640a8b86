package trace

import (
	"slices"
	"time"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/gpu/staging"
	"github.com/xlacall/xlacall/pjrt"
)

// RunOption returns the option that has a run recorded. That of a nil Recorder does nothing, and costs
// nothing, so code that traces only at times need not branch.
func (r *Recorder) RunOption() pjrt.RunOption {
	if r == nil {
		return pjrt.RunOption{}
	}
	alone := &observer{[]*Recorder{r}}
	return execution.NewOption[pjrt.RunOption](func(s *execution.Settings) error {
		if earlier, ok := s.Observer.(*observer); !ok {
			s.Observer = alone
		} else if !slices.Contains(earlier.recorders, r) {
			s.Observer = &observer{append(slices.Clip(earlier.recorders), r)}
		}
		return nil
	})
}

// observer passes the calls of one run to its recorders.
type observer struct{ recorders []*Recorder }

func (o *observer) Observe(target string, deviceOrdinal int, start time.Time, elapsed time.Duration, err error) {
	o.add(Event{Name: target, Device: max(deviceOrdinal, 0), Start: start, Duration: elapsed, Error: errorText(err)})
}

var _ staging.CopyObserver = (*observer)(nil)

func (o *observer) ObserveCopy(target string, deviceOrdinal int, toHost bool, bytes int, start time.Time, elapsed time.Duration) {
	e := Event{Name: target, Device: max(deviceOrdinal, 0), Start: start, Duration: elapsed, Copy: ToDevice, Bytes: bytes}
	if toHost {
		e.Copy = ToHost
	}
	o.add(e)
}

func (o *observer) add(e Event) {
	for _, r := range o.recorders {
		r.add(e)
	}
}
