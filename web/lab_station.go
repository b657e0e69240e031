package web

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/envelope/teller"
	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/replica/probe"
	"hongbao/lockclient"
	"hongbao/web/api"
)

const (
	maxStationsWithProbes = 256
	// stationIdle is when a station goes whose lesson has left, or whose envelope has expired.
	stationIdle = 2 * time.Minute
)

// A station pays one envelope in lab mode: a teaching one, or any that is probed.
type station struct {
	terms *envelope.Terms
	probe *probe.Probe
	pay   func(context.Context, []envelope.Result) error
	life  context.Context
	end   context.CancelFunc
	used  atomic.Bool // since the last look for idleness

	// teaching is what pays, under a teaching strategy.
	teaching *locks.Payer
	// session is the station's own, if it is probed.
	session *lockclient.Client
}

func (l *LabMode) newStation(terms *envelope.Terms) *station {
	s := &station{terms: terms, probe: probe.New(l.Host, l.replica())}
	s.life, s.end = context.WithCancel(l.life)
	context.AfterFunc(s.life, s.probe.Release)
	return s
}

func (l *LabMode) findStation(id string) *station {
	l.mu.RLock()
	defer l.mu.RUnlock()
	s := l.stations[id]
	if s != nil {
		s.used.Store(true)
	}
	return s
}

// Payer returns the envelope's station, or nil if the teller pays it.
func (l *LabMode) Payer(terms *envelope.Terms) (Payer, error) {
	if s := l.findStation(terms.ID); s != nil {
		return s, nil
	}
	if !terms.Teaching() {
		return nil, nil
	}
	s := l.newStation(terms)
	payer, err := locks.NewPayer(s.life, terms, l.stores, s.probe)
	if err != nil {
		s.end()
		return nil, err
	}
	s.teaching, s.pay = payer, payer.Pay
	return l.install(s), nil
}

// install adds a station unless the envelope has one, and returns the one that it now has.
func (l *LabMode) install(s *station) *station {
	l.mu.Lock()
	defer l.mu.Unlock()
	if first := l.stations[s.terms.ID]; first != nil {
		s.end()
		return first
	}
	l.stations[s.terms.ID] = s
	go l.tend(s)
	return s
}

func (l *LabMode) remove(s *station) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stations[s.terms.ID] == s {
		delete(l.stations, s.terms.ID)
	}
	s.end()
}

// tend removes a station when its envelope is deleted, or nobody has a use for it.
func (l *LabMode) tend(s *station) {
	defer l.remove(s)
	idle := time.NewTicker(stationIdle)
	defer idle.Stop()
	for {
		changed, err := l.Store.Client().Watch(l.life, l.Store.EnvelopePath(s.terms.ID))
		if errors.Is(err, lockclient.ErrNoNode) {
			s.end()
			ctx, cancel := context.WithTimeout(l.life, teller.DefaultMaxWait)
			_ = l.stores.Forget(ctx, s.terms) // at worst a key or a row of a few bytes stays
			cancel()
		}
		if err != nil {
			return
		}
		select {
		case <-changed:
		case <-idle.C:
			if !s.used.Swap(false) && (s.session != nil || time.Now().After(s.terms.ExpiresAt())) {
				return
			}
		case <-l.life.Done():
			return
		}
	}
}

// openProbed returns a station with connections of its own, so that its faults harm no other envelope.
func (l *LabMode) openProbed(ctx context.Context, terms *envelope.Terms) (_ *station, err error) {
	s := l.newStation(terms)
	defer func() {
		if err != nil {
			s.end()
		}
	}()
	s.session, err = lockclient.Dial(ctx, l.ZK, lockclient.Options{
		Owner: l.replica(), SessionTimeout: locks.Lease, Dial: s.probe.Link.Dial,
		OnState: func(state lockclient.State) { s.probe.Record(probe.Event{Kind: probe.Session, Result: string(state)}) },
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", teller.ErrOffline, err)
	}
	context.AfterFunc(s.life, s.session.Close)
	envelopes := store.New(s.session, l.Root)
	if !terms.Teaching() {
		turns := locks.ProbedTeller(s.life, envelopes, terms, s.probe)
		context.AfterFunc(s.life, turns.Close)
		s.pay = func(ctx context.Context, results []envelope.Result) error { return turns.Pay(ctx, terms, results) }
		return s, nil
	}
	stores, err := locks.Open(envelopes, l.Addresses, &s.probe.Link)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(s.life, stores.Close)
	payer, err := locks.NewPayer(s.life, terms, stores, s.probe)
	s.teaching, s.pay = payer, payer.Pay
	return s, err
}

// Pay answers the claims, and tells the probe of each.
func (s *station) Pay(ctx context.Context, _ *envelope.Terms, results []envelope.Result) error {
	if s.life.Err() != nil {
		return api.NewProblem(api.Busy, "a lesson has crashed this replica's part in the envelope; ask another replica")
	}
	for i := range results {
		s.probe.Step(probe.Event{Kind: probe.Asked, User: results[i].User})
	}
	if err := s.pay(ctx, results); err != nil {
		return err
	}
	for _, result := range results {
		s.probe.Record(probe.Event{Kind: probe.Answered, User: result.User, Result: string(result.Outcome)})
	}
	return nil
}
