package execution

import "time"

// Observer is told of each call of a Go handler, on the goroutine that made it.
type Observer interface {
	Observe(target string, deviceOrdinal int, start time.Time, elapsed time.Duration, err error)
}

// copyObserver is an Observer that also wants to know of a staged call's copies.
type copyObserver interface {
	ObserveCopy(target string, deviceOrdinal int, toHost bool, bytes int, start time.Time, elapsed time.Duration)
}

// AddObserver has o told of each call, besides any earlier observer.
func (s *Settings) AddObserver(o Observer) {
	switch earlier := s.Observer.(type) {
	case nil:
		s.Observer = o
	case copyObserver:
		s.Observer = struct {
			observerPair
			copyObserver
		}{observerPair{s.Observer, o}, earlier}
	default:
		s.Observer = observerPair{earlier, o}
	}
}

type observerPair [2]Observer

func (p observerPair) Observe(target string, deviceOrdinal int, start time.Time, elapsed time.Duration, err error) {
	for _, o := range p {
		o.Observe(target, deviceOrdinal, start, elapsed, err)
	}
}
