package lesson

import (
	"strings"

	"hongbao/envelope"
	"hongbao/internal/lab/replica/probe"
)

// A timeline turns a run's events into the steps of an act.
type timeline struct {
	lanes       []string
	batched     bool
	steps       []Step
	startMicros int64
	remaining   envelope.Cents
	paid        envelope.Cents

	users   map[string]*user
	holders holders
	waits   map[payer]*wait
	faults  map[string]LaneState // by replica
	sold    map[int64]bool       // the shares that have been paid
	asking  map[string]bool      // the replicas in which a user whom we follow waits
}

// A wait is what a payer has done so far to get the lock.
type wait struct {
	waiting bool
	watches string
	shown   map[string]bool
}

func (r *run) act() Act {
	t := &timeline{
		batched: r.strategy == envelope.Batched, remaining: r.envelope.TotalCents, users: map[string]*user{},
		holders: holders{}, waits: map[payer]*wait{},
		faults: map[string]LaneState{}, sold: map[int64]bool{}, asking: map[string]bool{},
	}
	for _, u := range r.users {
		t.users[u.name] = u
	}
	for _, lane := range r.lanes {
		t.lanes = append(t.lanes, lane.Replica)
	}
	notes := r.notes
	for _, event := range r.events() {
		if t.startMicros == 0 {
			t.startMicros = event.AtMicros
		}
		for ; len(notes) > 0 && notes[0].afterMicros < event.AtMicros; notes = notes[1:] {
			t.addNote(notes[0])
		}
		t.addEvent(event)
	}
	for _, last := range notes {
		t.addNote(last)
	}

	act := Act{Title: r.title, Strategy: r.strategy, Lanes: t.lanes, Steps: t.steps, Outcome: r.outcome}
	file, source := r.source()
	if pointAtRoutine(act.Steps, source); !r.tour {
		act.File = file
	}
	return act
}

func (t *timeline) add(atMicros int64, step Step) {
	step.AtMillis = float64(max(0, atMicros-t.startMicros)) / 1000
	step.RemainingCents, step.PaidCents = t.remaining, t.paid
	for _, lane := range t.lanes {
		state, _ := t.stateOf(lane)
		step.States = append(step.States, state)
	}
	t.steps = append(t.steps, step)
}

func (t *timeline) addNote(n note) {
	t.add(n.afterMicros, Step{Kind: Note, Label: n.text, Text: n.text})
}

func (t *timeline) addEvent(event probe.Event) {
	step := Step{Lane: event.Replica, Kind: event.Kind, User: event.User, File: event.File, Line: event.Line}
	step.Alarm = t.holders.follow(event)
	repeated := t.followWait(event)
	switch event.Kind {
	case probe.Wrote:
		step.Cents, step.Alarm = event.Cents, t.sold[event.Fund.Claimed] && event.Cents > 0
		t.sold[event.Fund.Claimed] = true
		t.remaining, t.paid = event.Fund.RemainingCents, t.paid+event.Cents
	case probe.Crashed:
		t.faults[event.Replica] = Crashed
	case probe.Frozen:
		t.faults[event.Replica] = Frozen
	case probe.CutOff:
		t.faults[event.Replica] = CutOff
	case probe.Restored:
		delete(t.faults, event.Replica)
	}
	if !step.Alarm && (repeated || t.isMinor(event)) {
		return
	}
	if u := t.users[event.User]; u != nil && event.Kind == probe.Wrote && u.hides(event) {
		delete(t.holders, payer{event.Replica, event.User}) // its unlock will be left out
	}
	step.State, step.Watches = t.stateOf(event.Replica)
	step.Label, step.Text = narrate(event)
	t.add(event.AtMicros, step)
}

// isMinor keeps out what would bury the story. The narrator tells of stop points.
func (t *timeline) isMinor(event probe.Event) bool {
	switch {
	case event.Kind == probe.Stopped, event.Kind == probe.Resumed:
		return true
	case event.Kind == probe.Answered && event.Result == string(envelope.Won):
		return true // the write has said so
	case event.Kind == probe.Wrote:
		return event.Cents == 0
	}
	if u := t.users[event.User]; u != nil {
		return u.hides(event)
	}
	inTurn := t.batched && event.File != ""
	return inTurn && !t.asking[event.Replica]
}

// followWait reports whether the event only repeats what a polling waiter did before.
func (t *timeline) followWait(event probe.Event) (repeated bool) {
	who := payer{event.Replica, event.User}
	switch event.Kind {
	case probe.Asked, probe.Answered:
		if u := t.users[event.User]; u != nil && u.shows == nil {
			t.asking[event.Replica] = event.Kind == probe.Asked
		}
		delete(t.waits, who)
	case probe.Locked:
		delete(t.waits, who)
	case probe.Woke:
		if w := t.waits[who]; w != nil {
			clear(w.shown)
		}
	case probe.Waiting, probe.Call:
		if t.waits[who] == nil {
			t.waits[who] = &wait{shown: map[string]bool{}}
		}
		w, what := t.waits[who], strings.Join([]string{string(event.Kind), event.Op, event.Result}, " ")
		if event.Kind == probe.Waiting {
			w.waiting, w.watches = true, event.Result
		}
		repeated, w.shown[what] = w.shown[what] && w.waiting, true
	}
	return repeated
}

func (t *timeline) stateOf(replica string) (state LaneState, watches string) {
	state = Idle
	for who, w := range t.waits {
		if who.replica == replica && w.waiting {
			state, watches = Waiting, max(watches, w.watches)
		}
	}
	for who := range t.holders {
		if who.replica == replica {
			state = Holding
		}
	}
	if fault, ok := t.faults[replica]; ok {
		state = fault
	}
	return state, watches
}
