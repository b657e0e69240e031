package lesson

import (
	"fmt"
	"slices"
	"time"

	"hongbao/envelope"
	"hongbao/internal/probe"
	"hongbao/loadgen/check"
	"hongbao/web/api"
)

const (
	retryPause = 50 * time.Millisecond
	// A payer that has begun to wait is given this long to show that it was only pausing.
	settleTime = 200 * time.Millisecond
)

// The points at which scripts stop a payer.
var (
	afterReading    = api.Stop{At: probe.Read}
	beforeUnlocking = api.Stop{At: probe.Unlocking}
)

func before(op string) api.Stop   { return api.Stop{At: probe.Call, Op: op} }
func beforeCall(nth int) api.Stop { return api.Stop{At: probe.Call, Skip: nth - 1} }

// A user asks one replica for a share, and asks again until there is an outcome.
type user struct {
	name string
	lane *lane
	// shows, unless nil, is what the timeline shows of this user beside payments, until fadesAt if that is set.
	shows   []probe.Kind
	fadesAt int64

	since   int // how many of the lane's events came before the user's latest cue
	outcome envelope.Outcome
	seq     int64
}

// answered, and the conditions below, are for [run.within].
func (u *user) answered() bool { return u.outcome != "" }

func (u *user) did(kind probe.Kind) bool {
	return slices.ContainsFunc(u.lane.events[u.since:], func(e api.Event) bool {
		return e.Kind == kind && (e.User == u.name || e.User == "") // a lock turn names no user
	})
}

func (u *user) halted() bool { return u.answered() || u.did(probe.Stopped) }

func (r *run) cue(lane *lane, cue api.Cue) { r.check(lane, lane.Cue(r.ctx, r.envelope.ID, cue)) }

// ask sends a user to a replica, whose payer will halt at each of the stops.
func (r *run) ask(laneIndex int, name string, stops ...api.Stop) *user {
	u := &user{name: name, lane: r.lanes[laneIndex%len(r.lanes)]}
	r.users = append(r.users, u)
	r.mark(u)
	for _, stop := range stops {
		stop.User = name
		r.cue(u.lane, api.Cue{Do: api.DoStop, Stop: &stop})
	}
	r.workers.Go(func() {
		for r.ctx.Err() == nil && !r.attempt(u) {
			time.Sleep(retryPause)
		}
	})
	return u
}

func (r *run) mark(u *user) { r.update(func() { u.since = len(u.lane.events) }) }

// attempt makes one request, and reports whether it was the user's last.
func (r *run) attempt(u *user) (last bool) {
	answer := check.Answer{User: u.name, Outcome: check.Unknown}
	r.update(func() { r.history.Record(answer) }) // the run may be judged before the reply
	answer.Sent = time.Since(r.began)
	result, err := u.lane.Claim(r.ctx, r.envelope.ID, api.ClaimRequest{User: u.name})
	answer.Done = time.Since(r.began)
	if code := api.CodeOf(err); code != api.Busy && code != api.Unknown {
		r.check(u.lane, err)
	}
	r.update(func() {
		if err == nil {
			answer.Outcome, answer.Cents, answer.Seq = result.Outcome, result.Cents, result.Seq
			r.history.Record(answer)
			u.outcome, u.seq = result.Outcome, result.Seq
		}
		last = err == nil || u.lane.crashed
	})
	return last
}

// hold sends a user, and waits until the payer halts at the first of the stops.
func (r *run) hold(laneIndex int, name string, stops ...api.Stop) *user {
	u := r.ask(laneIndex, name, stops...)
	r.within(r.patience(), u.halted)
	return u
}

// try sends a user, and waits until the payer has gone as far as it can.
func (r *run) try(laneIndex int, name string, stops ...api.Stop) *user {
	u := r.ask(laneIndex, name, stops...)
	r.settle(u)
	return u
}

func (r *run) settle(u *user) {
	r.within(r.patience(), func() bool { return u.halted() || u.did(probe.Waiting) })
	r.within(settleTime, u.halted)
}

// resume lets a stopped payer go as far as it can.
func (r *run) resume(u *user) {
	r.fetch(u.lane, false)
	r.mark(u)
	r.cue(u.lane, api.Cue{Do: api.DoResume, User: u.name})
	r.settle(u)
}

// releaseAll lets every payer go, and clears the stop points.
func (r *run) releaseAll() {
	for _, lane := range r.lanes {
		r.cue(lane, api.Cue{Do: api.DoResume})
	}
}

// harm does something to a user's replica, and starts the clock of the stall.
func (r *run) harm(u *user, action api.Action) {
	r.update(func() { u.lane.crashed = action == api.DoCrash })
	r.cue(u.lane, api.Cue{Do: action})
	r.hang()
}

// hang starts the clock of the stall. A payer that is left at its stop point is hung.
func (r *run) hang() { r.faultAt = r.now() }

func (r *run) restore(u *user) { r.cue(u.lane, api.Cue{Do: api.DoRestore}) }

// outlasts reports whether a user is answered while the holder is still out.
func (r *run) outlasts(u *user) bool {
	r.outcome.Progress = Waits
	if r.within(r.patience(), u.answered) {
		r.outcome.Progress = Resumes
	}
	return r.outcome.Progress == Resumes
}

// survives is outlasts for a holder that will never come back.
func (r *run) survives(u *user) bool {
	if !r.outlasts(u) {
		r.outcome.Progress = Stuck
	}
	return r.outcome.Progress != Stuck
}

// crowd sends users to all the replicas at once.
func (r *run) crowd(size int) (users []*user) {
	for i := range size {
		users = append(users, r.extra(i))
	}
	return users
}

func (r *run) extra(laneIndex int) *user {
	u := r.ask(laneIndex, fmt.Sprint("u", len(r.users)+1))
	u.shows = []probe.Kind{}
	return u
}

// fadeOut has the timeline show only these users' payments from now on.
func (r *run) fadeOut(users []*user) {
	now := r.now()
	for _, u := range users {
		u.fadesAt = now
	}
}

func (u *user) hides(event api.Event) bool {
	faded := u.fadesAt != 0 && event.AtMicros > u.fadesAt
	return faded || (u.shows != nil && !slices.Contains(u.shows, event.Kind))
}

// finish lets every payer go, and reports whether all were answered. If not, the run is stuck.
func (r *run) finish() bool {
	if r.outcome.Progress != Stuck {
		r.releaseAll()
	}
	return r.allAnswered()
}

func (r *run) allAnswered() bool {
	unanswered := func() (count int) {
		for _, u := range r.users {
			if !u.answered() && !u.lane.crashed {
				count++
			}
		}
		return count
	}
	for left := len(r.users) + 1; left > 0 && r.outcome.Progress != Stuck; {
		was := left
		if !r.within(r.patience(), func() bool { left = unanswered(); return left < was }) {
			r.outcome.Progress = Stuck
		}
	}
	return r.outcome.Progress != Stuck
}

// drain sends users one at a time until every replica says that the envelope is
// empty, because a lost update shows as an overpayment only then.
func (r *run) drain() {
	if !r.finish() {
		return
	}
	noted, asked := len(r.notes), len(r.users)
	r.say("Now users come one at a time, until the envelope is empty.",
		"现在用户逐个来抢，直到红包抢光。")
	empty := map[*lane]bool{}
	for i := 0; len(empty) < len(r.lanes) && r.ctx.Err() == nil; i++ {
		lane := r.lanes[i%len(r.lanes)]
		if lane.crashed || empty[lane] {
			empty[lane] = true
			continue
		}
		u := r.extra(i)
		if !r.allAnswered() {
			return
		}
		if !u.outcome.Paid() {
			empty[lane] = true
		}
	}
	if !slices.ContainsFunc(r.users[asked:], func(u *user) bool { return u.outcome.Paid() }) {
		r.notes = r.notes[:noted]
	}
}

// A note is the narrator's, and follows the events up to its time.
type note struct {
	afterMicros int64
	text        Text
}

func (r *run) say(english, chinese string, args ...any) {
	r.notes = append(r.notes, note{r.now(), text(english, chinese, args...)})
}

// text fills the same arguments into both languages.
func text(english, chinese string, args ...any) Text {
	return Text{EN: fmt.Sprintf(english, args...), ZH: fmt.Sprintf(chinese, args...)}
}

// name is what the narrator calls a lane.
func (r *run) name(laneIndex int) string { return r.lanes[laneIndex].Replica }

// count returns how many events of a kind came after a time.
func (r *run) count(kind probe.Kind, afterMicros int64) (count int) {
	for _, event := range r.catchUp() {
		if event.Kind == kind && event.AtMicros > afterMicros {
			count++
		}
	}
	return count
}

func (r *run) figure(name string, label Text, value float64) {
	r.outcome.Figures = append(r.outcome.Figures, Figure{Name: name, Label: label, Value: value})
}
