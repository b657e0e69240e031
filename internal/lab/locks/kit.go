package locks

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"hongbao/envelope"
	"hongbao/internal/lab/replica/probe"
)

// Lease is how long a lock that has one lasts, and the session that a lesson asks for.
const Lease = 2 * time.Second

// pollPause is the mean time between two tries of a lock that has nothing to watch.
const pollPause = 15 * time.Millisecond

// A Kit is what a lock is handed. Its stores tell the probe of every call, and
// can be stopped before each, which is how the judge finds a race.
type Kit struct {
	Redis  RedisStore
	ZK     ZKStore
	SQL    SQLStore
	Memory *Memory

	Key   string // the envelope's key in Redis, and its row in hongbao_locks
	Path  string // the envelope's node in ZooKeeper for locks, under which a lock may make its own
	Owner string // names this one try of this one replica
	Host  string // names the machine

	probe    *probe.Probe
	lockless bool
	user     string
	trying   context.Context // ends when the claim has waited long enough
}

// Memory is what one replica keeps of one envelope, and no other sees.
type Memory struct {
	sync.Mutex
	Fund envelope.Fund
}

var errGaveUp = errors.New("the lock stayed taken")

// Wait pauses before another try. It fails when the claim has waited long enough.
// A lock gives up only here, and never halfway through taking the lock.
func (k *Kit) Wait(ctx context.Context) error {
	k.step(probe.Event{Kind: probe.Waiting})
	timer, cancel := context.WithTimeout(context.Background(), pollPause/2+rand.N(pollPause))
	defer cancel()
	return k.waitFor(ctx, timer.Done())
}

func (k *Kit) waitFor(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	case <-k.trying.Done():
	}
	return errGaveUp
}

func (k *Kit) locate(event probe.Event) probe.Event {
	if event.User = k.user; k.probe.Tracing() {
		event.File, event.Line = caller()
	}
	return event
}

func (k *Kit) step(event probe.Event) { k.probe.Step(k.locate(event)) }

// holds tells of the beginning or the end of a hold.
func (k *Kit) holds(kind probe.Kind) {
	if !k.lockless {
		k.step(probe.Event{Kind: kind})
	}
}

func (k *Kit) saw(kind probe.Kind, fund *envelope.Fund, paid envelope.Cents) {
	k.step(probe.Event{Kind: kind, Fund: probe.FundOf(*fund), Cents: paid})
}

// call makes one call to a store, which returns its reply in words.
func (k *Kit) call(op, detail string, do func() (reply string)) {
	event := k.locate(probe.Event{Kind: probe.Call, Op: op, Detail: detail})
	k.probe.Pause(event)
	event.Result = do()
	k.probe.Record(event)
}

func inWords(err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return "OK"
}
