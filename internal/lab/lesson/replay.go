package lesson

import (
	"context"
	"fmt"
	"slices"
	"time"

	"hongbao/internal/lab/judge"
	"hongbao/internal/lab/labapi"
	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/replica/probe"
)

// A Replay is a schedule of the judge's, as it went on real replicas and stores.
type Replay struct {
	Trial
	Rule      judge.Rule `json:"rule"`
	Confirmed bool       `json:"confirmed"`        // they went wrong in the same way
	WhyNot    Text       `json:"why_not,omitzero"` // unless they did
}

// maxStagedLease is the longest that a replay will wait out.
const maxStagedLease = 12 * time.Second

// Replay plays a schedule that breaks a rule, with a payer on each replica.
func (l Lab) Replay(ctx context.Context, lock labapi.Lock, story judge.Story) (Replay, error) {
	cast, err := l.cast(ctx)
	if err != nil {
		return Replay{}, err
	}
	return cast.replay(ctx, script{strategy: "none", lock: &lock}, story)
}

func (c cast) replay(ctx context.Context, s script, story judge.Story) (Replay, error) {
	replay := Replay{Rule: story.Rule}
	for _, step := range story.Steps {
		s.lanes = max(s.lanes, step.Payer+1, MinReplicas)
		if step.Payer == judge.NoPayer && step.Kind != judge.Time || step.LeaseMillis > maxStagedLease.Milliseconds() {
			replay.WhyNot = text("Real servers can't be made to do this here: %s", "这一步无法在真实服务器上重现：%s", step.Text)
			return replay, nil
		}
	}
	if s.lanes > len(c) {
		return replay, fmt.Errorf("the schedule needs %d replicas, and there are %d", s.lanes, len(c))
	}
	s.title = text("the shortest schedule that breaks %s", "破坏%s的最短调度", story.Rule.Name())
	s.play = func(r *run) {
		p := &player{run: r, users: make([]*user, len(r.lanes))}
		defer p.thawAll()
		for i, step := range story.Steps {
			if !p.play(step) {
				replay.WhyNot = text("The replicas went another way at move %d.", "副本在第 %d 步走上了另一条路。", i+1)
				return
			}
		}
		if replay.Confirmed = p.shows(story.Rule); !replay.Confirmed {
			replay.WhyNot = text("The replicas made every move, and came to no harm.", "副本走完了每一步，但没有出问题。")
		}
	}
	played, err := c.play(ctx, s)
	if err == nil {
		replay.Trial = played.trial()
	}
	return replay, err
}

// A player has the replicas make one move at a time.
type player struct {
	*run
	users   []*user // by payer
	faulted bool
}

var payerUsers = [judge.MaxPayers]string{"Ann", "Bo", "Cai", "Di"}

// play reports whether the move could be made.
func (p *player) play(step judge.Step) bool {
	if step.Kind == judge.Time {
		if p.outcome.Progress = Resumes; !p.faulted {
			p.outcome.Progress = Flows
		}
		p.say("Time passes.", "时间流逝。")
		p.sleep(max(p.lease, time.Duration(step.LeaseMillis)*time.Millisecond) + leaseMargin)
		return true
	}
	if p.users[step.Payer] == nil && step.Kind != judge.Clock {
		p.users[step.Payer] = p.ask(step.Payer, payerUsers[step.Payer], probe.Stop{At: probe.Move})
	}
	u := p.users[step.Payer]
	switch p.faulted = p.faulted || step.Kind != judge.Call; step.Kind {
	case judge.Crash:
		p.harm(u, labapi.DoCrash)
	case judge.Freeze:
		p.harm(u, labapi.DoFreeze)
	case judge.Hang:
		p.say("%s hangs.", "%s 卡住了。", u.lane.Replica)
		p.hang()
	case judge.Call, judge.Resend:
		return p.move(u, step)
	}
	return true
}

// move lets a payer make the call that it stands before, if that is the step's.
func (p *player) move(u *user, step judge.Step) bool {
	if p.restore(u); step.Op == "" {
		return true
	}
	atTheCall := func() bool {
		return slices.ContainsFunc(u.lane.events[u.since:], func(e probe.Event) bool {
			return e.Kind == probe.Stopped && e.Line == step.Line
		})
	}
	if !p.within(p.stallLimit(), atTheCall) {
		return false
	}
	p.mark(u)
	orders := probe.Orders{NowMillis: step.NowMillis, LoseReply: step.Kind == judge.Resend}
	p.cue(u.lane, labapi.Cue{Do: labapi.DoResume, User: u.name, Orders: orders})
	return p.within(p.stallLimit(), func() bool { return u.halted() || step.Op == locks.Watch && u.did(probe.Waiting) })
}

func (p *player) thawAll() {
	for _, u := range p.users {
		if u != nil {
			p.restore(u)
		}
	}
}

// shows reports whether the replicas' own traces and answers show the rule broken. It compares no clocks.
func (p *player) shows(rule judge.Rule) bool {
	if rule == judge.Progress {
		limit := locks.Lease / 2
		if p.faulted {
			limit = p.stallLimit()
		}
		p.thawAll()
		p.releaseAll()
		stuck := !p.within(limit, func() bool {
			return !slices.ContainsFunc(p.run.users, func(u *user) bool { return !u.answered() && !u.lane.crashed })
		})
		if stuck && p.faulted {
			p.outcome.Progress = Stuck
		}
		return stuck
	}
	holds, sold, soldTwice := holders{}, map[int64]bool{}, false
	for _, event := range p.catchUp() {
		if holds.follow(event); event.Kind == probe.Wrote {
			soldTwice, sold[event.Fund.Claimed] = soldTwice || sold[event.Fund.Claimed], true
		}
	}
	return rule == judge.Money && soldTwice || rule == judge.Exclusion && len(holds) > 1
}
