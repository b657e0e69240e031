package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Bounds on what one probe keeps.
const (
	maxEvents = 20_000
	maxStops  = 64
)

// A Probe follows one replica's payers of one envelope. Its faults harm only them,
// and to a store they look the same as the faults of a whole process.
type Probe struct {
	Link Link // runs through the host's

	host    *Host
	replica string
	tracing atomic.Bool
	work    Gate

	mu      sync.Mutex
	events  []Event
	news    chan struct{} // closed at the next event
	stops   []Stop
	orders  Orders
	stopped map[chan struct{}]string // each payer's signal to go on, and its user
	undo    []func()                 // of the faults under way
}

// New returns a probe that records nothing until [Probe.Trace].
func New(host *Host, replica string) *Probe {
	return &Probe{
		Link: Link{Via: &host.Link}, host: host, replica: replica,
		news: make(chan struct{}), stopped: map[chan struct{}]string{},
	}
}

// Trace starts recording events and heeding stop points.
func (p *Probe) Trace() { p.tracing.Store(true) }

// Tracing reports whether events are recorded.
func (p *Probe) Tracing() bool { return p.tracing.Load() }

// Step records what a payer has just done, and returns when it may go on.
func (p *Probe) Step(event Event) {
	p.Record(event)
	p.Pause(event)
}

// Record adds an event to the trace.
func (p *Probe) Record(event Event) {
	if !p.Tracing() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.record(event)
}

func (p *Probe) record(event Event) {
	if len(p.events) == maxEvents || !p.Tracing() {
		return
	}
	event.Replica, event.AtMicros = p.replica, time.Now().UnixMicro()
	p.events = append(p.events, event)
	close(p.news)
	p.news = make(chan struct{})
}

// Pause holds a payer at a point for as long as a stop or a fault says so.
func (p *Probe) Pause(point Event) {
	if resumed := p.stopAt(point); resumed != nil {
		<-resumed
		p.work.Pass(nil)
		p.Record(Event{Kind: Resumed, User: point.User, File: point.File, Line: point.Line})
	}
	p.work.Pass(nil)
	if p.Tracing() {
		p.host.Work.Pass(nil) // an ambush is meant for the room's envelopes, not a lesson's
	} else {
		p.host.Step(point.Kind)
	}
}

// Move holds a payer that is played move by move, and returns its orders.
func (p *Probe) Move(point Event) Orders {
	if !p.Tracing() {
		return Orders{}
	}
	p.Pause(point)
	p.mu.Lock()
	defer p.mu.Unlock()
	orders := p.orders
	p.orders.LoseReply = false
	return orders
}

func (p *Probe) stopAt(point Event) (resumed chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range p.stops {
		stop := &p.stops[i]
		if stop.At != point.Kind || (stop.Op != "" && stop.Op != point.Op) || !sameUser(stop.User, point.User) {
			continue
		}
		if stop.Skip--; stop.Skip >= 0 {
			continue
		}
		if stop.At != Move {
			p.stops = slices.Delete(p.stops, i, i+1)
		}
		resumed = make(chan struct{})
		p.stopped[resumed] = point.User
		p.record(Event{Kind: Stopped, User: point.User, Op: string(point.Kind), Detail: point.Op, File: point.File,
			Line: point.Line})
		return resumed
	}
	return nil
}

// sameUser lets no name stand for any, since a lock turn works for many users at once.
func sameUser(a, b string) bool { return a == b || a == "" || b == "" }

// AddStop sets a stop point.
func (p *Probe) AddStop(stop Stop) error {
	points := []Kind{Asked, Call, Waiting, Woke, Locked, Read, Wrote, Refused, Unlocking, Move}
	if !slices.Contains(points, stop.At) {
		return fmt.Errorf("%.40q is no stop point; use one of %v", stop.At, points)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.stops) == maxStops {
		return errors.New("too many stop points are set; resume with no user to clear them")
	}
	p.stops = append(p.stops, stop)
	return nil
}

// Resume lets a user's stopped payer go on. With no user it lets all go on, and clears the stop points.
func (p *Probe) Resume(user string, orders Orders) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.orders = orders; user == "" {
		p.stops = nil
	}
	for resumed, stopped := range p.stopped {
		if sameUser(user, stopped) {
			close(resumed)
			delete(p.stopped, resumed)
		}
	}
}

// Freeze stops the payers and their links until [Probe.Restore].
func (p *Probe) Freeze() {
	p.harm(Frozen, func() func() { return all(p.work.Shut(), p.Link.Freeze()) })
}

// Cut takes the links down until [Probe.Restore].
func (p *Probe) Cut() { p.harm(CutOff, p.Link.Cut) }

func (p *Probe) harm(kind Kind, strike func() (undo func())) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.record(Event{Kind: kind})
	p.undo = append(p.undo, strike())
}

// Restore ends a freeze or a cut.
func (p *Probe) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.undo) > 0 {
		p.record(Event{Kind: Restored})
	}
	all(p.undo...)()
	p.undo = nil
}

// Crash closes every connection, as the system does for a dead process, and for
// good. The payers run on to their ends, but no store and no trace hears of it.
func (p *Probe) Crash() {
	p.Record(Event{Kind: Crashed})
	p.tracing.Store(false)
	p.Link.Cut()
	p.Release()
}

// Release ends the tracing, the faults and the stops, so that every payer can finish.
func (p *Probe) Release() {
	p.tracing.Store(false)
	p.Restore()
	p.Resume("", Orders{})
}

// Events returns the trace from skip on. While that is empty it waits, until ctx ends.
func (p *Probe) Events(ctx context.Context, skip int64) []Event {
	for {
		p.mu.Lock()
		events, news := p.events[min(skip, int64(len(p.events))):], p.news
		p.mu.Unlock()
		if len(events) > 0 {
			return events
		}
		select {
		case <-news:
		case <-ctx.Done():
			return []Event{}
		}
	}
}
