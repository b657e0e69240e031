package gateway

import (
	"maps"
	"sync"
	"time"
)

const (
	maxPages = 10_000
	// pollLease is how long a page that polls counts as present.
	pollLease = 3 * time.Second
)

// A viewer is one browser, on one view. Its tabs count once.
type viewer struct {
	user     string
	operator bool
	view     string // which an operator is looking at
}

// The audience is who has the page open. Nothing is read from the replicas for nobody.
type audience struct {
	mu      sync.Mutex
	open    int
	streams map[viewer]int
	polls   map[viewer]time.Time // when each lease ends
}

// An Attendance says who has the page open.
type Attendance struct {
	Phones, Operators int
	Views             []string // one for each operator
}

func newAudience() *audience {
	return &audience{streams: map[viewer]int{}, polls: map[viewer]time.Time{}}
}

// enter admits a stream, unless the room is full.
func (a *audience) enter(v viewer) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.open >= maxPages && !v.operator {
		return false
	}
	a.open++
	a.streams[v]++
	return true
}

func (a *audience) leave(v viewer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open--
	if a.streams[v]--; a.streams[v] == 0 {
		delete(a.streams, v)
	}
}

// polled notes a poll. Past the limit a guest is still answered, but not counted.
func (a *audience) polled(v viewer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.polls) < maxPages || v.operator {
		a.polls[v] = time.Now().Add(pollLease)
	}
}

func (a *audience) count() (present Attendance) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(a.polls, func(v viewer, until time.Time) bool { return now.After(until) || a.streams[v] > 0 })
	for v := range a.streams {
		present.add(v)
	}
	for v := range a.polls {
		present.add(v)
	}
	return present
}

func (a *Attendance) add(v viewer) {
	if v.operator {
		a.Views = append(a.Views, v.view)
		a.Operators++
	} else {
		a.Phones++
	}
}
