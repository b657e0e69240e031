package soak

import (
	"context"
	"math/rand/v2"
	"time"

	"hongbao/internal/lab/replica/probe"
	"hongbao/loadgen/check"
	"hongbao/lockclient"
	"hongbao/lockclient/locktest"
)

// A strike is one fault's victim and its length. Those of the server have no use for a victim.
type strike struct {
	*world
	random *rand.Rand
	index  int
	victim *replica
	length time.Duration
}

// faults has each kind. A function returns when its fault is over.
var faults = []struct {
	name string
	play func(strike)
}{
	{"kill", strike.kill},
	{"freeze", func(s strike) { s.during(s.victim.host.Freeze) }},
	{"hang", func(s strike) { s.during(s.victim.host.Work.Shut) }},
	{"cut", func(s strike) { s.during(s.victim.host.Link.Cut) }},
	{"silence", func(s strike) { s.during(s.victim.host.Link.Silence) }},
	{"slow link", func(s strike) { s.during(func() func() { return s.victim.host.Link.Slow(s.length / 20) }) }},
	{"lost request", func(s strike) { s.breakLink(false) }},
	{"lost reply", func(s strike) { s.breakLink(true) }},
	{"expiry", func(s strike) { s.victim.store.Client().EndSession() }},
	{"lock node deleted", strike.deleteLockNode},
	{"new envelope", func(s strike) { s.bounded(func(ctx context.Context) { s.send(ctx, s.random) }) }},
	{"delete", strike.delete},
	{"quota", strike.quota},
	{"restart", func(s strike) { s.server.Restart() }},
	{"backup", func(s strike) { s.takeBackup() }},
	{"restore", strike.restore},
}

// plan starts some faults, of some of the kinds, at any time within a span. So several may be under way at once.
func (w *world) plan(random *rand.Rand, span time.Duration, count func(fault string)) {
	kinds := random.Perm(len(faults))[:1+random.IntN(len(faults))]
	for range 1 + random.IntN(12) {
		fault, at := faults[kinds[random.IntN(len(kinds))]], upTo(random, span)
		s := strike{
			world: w, random: rand.New(rand.NewPCG(random.Uint64(), 0)),
			index: random.IntN(len(w.replicas)), length: upTo(random, 2*sessionTimeout),
		}
		w.running.Go(func() {
			time.Sleep(at)
			if s.victim = w.replicas[s.index].Load(); !s.victim.dead.Load() {
				w.note("%s (%s, %.3f s)", fault.name, s.victim.name, s.length.Seconds())
				count(fault.name)
				fault.play(s)
			}
		})
	}
}

func (s strike) bounded(call func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), s.length)
	defer cancel()
	call(ctx)
}

// aim strikes, as often as not, at the worst moment: when the victim holds a lock and has read the fund.
func (s strike) aim(strike func()) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.random.IntN(2) == 0 || !s.victim.host.Ambush(ctx, strike) {
		strike()
	}
}

func (s strike) during(begin func() (end func())) {
	var end func()
	s.aim(func() { end = begin() })
	time.Sleep(s.length)
	end()
}

func (s strike) kill() {
	first := false
	s.aim(func() {
		first = !s.victim.dead.Swap(true)
		s.victim.host.Link.Cut()
	})
	if first {
		s.victim.stop()
		time.Sleep(s.length / 2)
		s.startReplica(s.index)
	}
}

// breakLink breaks the link at one request, and now and then leaves it down for a while.
func (s strike) breakLink(loseReply bool) {
	link, plan := &s.victim.host.Link, probe.Break{Skip: s.random.IntN(4), LoseReply: loseReply}
	if s.random.IntN(2) == 0 {
		plan.Match = func(request probe.Request) bool { return request.Op == probe.OpMulti }
	}
	if s.random.IntN(2) == 0 {
		plan.Then = func() { time.AfterFunc(s.length/2, link.Cut()) }
	}
	_, callOff := link.Break(plan)
	time.Sleep(s.length)
	callOff()
	time.Sleep(s.length / 2)
}

func (s strike) anyAccount() *account {
	accounts := s.accounts()
	return accounts[s.random.IntN(len(accounts))]
}

func (s strike) deleteLockNode() {
	client, path := s.victim.store.Client(), s.victim.store.LockPath(s.anyAccount().terms.ID)
	s.bounded(func(ctx context.Context) {
		for range 20 {
			if nodes, _, _ := client.Children(ctx, path); len(nodes) > 0 {
				_ = client.Write(ctx,
					lockclient.Delete(path+"/"+nodes[s.random.IntN(len(nodes))], lockclient.AnyVersion))
			}
		}
	})
}

func (s strike) delete() {
	b := s.anyAccount()
	s.mu.Lock()
	before, era := s.evidence(), s.eraSeen(s.victim)
	b.doomed = true
	s.mu.Unlock()
	s.bounded(func(ctx context.Context) {
		err := s.victim.store.Delete(ctx, b.terms.ID)
		s.mu.Lock()
		defer s.mu.Unlock()
		if err == nil && era == s.era.Load() {
			b.deletedAt = s.now()
		}
	})
	s.judge(before)
}

func (s strike) quota() {
	const quotaExceeded = -125
	s.server.RefuseGrowth(quotaExceeded)
	time.Sleep(s.length)
	s.server.RefuseGrowth(0)
}

type backup struct {
	locktest.Backup
	at time.Duration
}

func (w *world) takeBackup() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.backup = &backup{w.server.Backup(), w.now()}
}

// restore goes back to the latest backup, or now and then to nothing. What was answered since no longer binds.
func (s strike) restore() {
	s.mu.Lock()
	before := s.evidence()
	if s.random.IntN(8) == 0 {
		s.backup = new(backup)
	}
	s.era.Add(1)
	s.server.Restore(s.backup.Backup, s.random.IntN(2) == 0)
	for _, b := range s.envelopes {
		b.deletedAt = 0
		for _, a := range b.answers {
			if a.Done >= s.backup.at && a.Outcome != check.Busy {
				a.Outcome = check.Unknown
			}
		}
	}
	s.mu.Unlock()
	s.judge(before)
}
