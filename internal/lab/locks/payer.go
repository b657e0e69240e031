package locks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/envelope/teller"
	"hongbao/internal/lab/replica/plain"
	"hongbao/internal/lab/replica/probe"
	"hongbao/lockclient"
)

const (
	// contenders is how many of one replica's claims try for one lock at a time, like a server's workers.
	contenders = 4
	// grace is the time that a lock has to finish what it began before the claim ran out of time.
	grace = time.Second

	ownerSeparator = "#"
)

var hostName = sync.OnceValue(func() string {
	name, _ := os.Hostname() // no name is as good as any, for the one lock that uses it
	return name
})

// A Payer pays one teaching envelope in one replica, a claim per lock.
type Payer struct {
	life     context.Context
	terms    *envelope.Terms
	strategy Strategy
	stores   *Stores
	store    *store.Store
	plain    *plain.Store
	probe    *probe.Probe

	memory     Memory
	contending chan struct{}
	prepared   atomic.Bool
}

// NewPayer returns a payer whose work ends when life does. The error is an [envelope.FieldError].
func NewPayer(life context.Context, terms *envelope.Terms, stores *Stores, p *probe.Probe) (*Payer, error) {
	strategy, err := stores.Offer(terms.Strategy)
	return &Payer{
		life: life, terms: terms, strategy: strategy, stores: stores, probe: p,
		store: stores.store, plain: plain.New(stores.store),
		memory: Memory{Fund: envelope.NewFund(terms)}, contending: make(chan struct{}, contenders),
	}, err
}

// Pay is like [teller.Teller.Pay], but takes the users one after another.
func (p *Payer) Pay(ctx context.Context, results []envelope.Result) error {
	ctx, cancel := context.WithTimeout(ctx, teller.DefaultMaxWait)
	defer cancel()
	for i := range results {
		err := p.pay(ctx, &results[i])
		if i > 0 && errors.Is(err, teller.ErrBusy) {
			return fmt.Errorf("%w: only the first %d users were answered in time", teller.ErrUnknown, i)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Working reports whether a claim is trying for the lock or holds it, even one whose caller has gone.
func (p *Payer) Working() bool { return len(p.contending) > 0 }

// pay leaves a holder to finish even if the caller has gone, so that no timeout leaves a lock behind.
func (p *Payer) pay(ctx context.Context, result *envelope.Result) error {
	select {
	case p.contending <- struct{}{}:
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", teller.ErrBusy, errGaveUp)
	}
	own, done := *result, make(chan error, 1)
	go func() {
		defer func() { <-p.contending }()
		done <- p.retry(ctx, &own)
	}()
	select {
	case err := <-done:
		*result = own
		return err
	case <-ctx.Done():
		return fmt.Errorf("%w: the claim still waits for the lock, or holds it", teller.ErrUnknown)
	}
}

// retry starts a claim again whenever its write is refused or its place is lost.
func (p *Payer) retry(caller context.Context, result *envelope.Result) (err error) {
	defer func() {
		if failure := recover(); failure != nil { // homework must not take the replica down
			err = fmt.Errorf("the lock %s panicked: %v", p.strategy.Name, failure)
		}
	}()
	deadline, _ := caller.Deadline()
	trying, cancel := context.WithDeadline(caller, deadline.Add(-grace))
	defer cancel()
	acquiring, cancel := context.WithDeadline(p.life, deadline)
	defer cancel()

	if !p.prepared.Load() {
		if err := p.stores.prepare(acquiring, p.terms); err != nil {
			return fmt.Errorf("%w: %w", teller.ErrBusy, err)
		}
		p.prepared.Store(true)
	}
	asked, verdict := *result, teller.ErrBusy
	for err = errGaveUp; trying.Err() == nil; *result = asked {
		err = p.payOnce(acquiring, p.newKit(trying, asked.User), result)
		noRoom := errors.Is(err, store.ErrFull) || errors.Is(err, lockclient.ErrRefused)
		if result.Outcome == envelope.Won && !noRoom {
			// Its write was sent, and a lost reply may hide that it went through.
			verdict = teller.ErrUnknown
		}
		if !errors.Is(err, plain.ErrRefused) && !errors.Is(err, lockclient.ErrLost) {
			break
		}
	}
	if _, damaged := errors.AsType[*store.DamagedError](err); err == nil || damaged ||
		errors.Is(err, store.ErrNotFound) {
		return err
	}
	return fmt.Errorf("%w: %w", verdict, err)
}

func (p *Payer) newKit(trying context.Context, user string) *Kit {
	k := &Kit{
		Memory: &p.memory, Key: keyOf(p.terms), Path: p.store.LockPath(p.terms.ID),
		Owner: p.store.Client().Owner() + ownerSeparator + rand.Text()[:6], Host: hostName(),
		probe: p.probe, user: user, trying: trying, lockless: p.strategy.Lockless,
	}
	k.Redis, k.ZK, k.SQL = RedisStore{k, p.stores.redis}, ZKStore{k, p.store.Client()}, SQLStore{k, p.stores.sql}
	return k
}

// read returns the stored fund, unless the lock keeps one of its own.
func (p *Payer) read(lock Lock) (*envelope.Fund, Reading, error) {
	stored, err := p.plain.Fund(p.life, p.terms)
	fund := &stored.Fund
	if keeper, ok := lock.(interface{ OwnFund() *envelope.Fund }); ok {
		fund = keeper.OwnFund()
	}
	return fund, Reading{Path: stored.Path, Version: stored.Version}, err
}

// answerWithoutPaying answers a user who was paid before, or comes too late.
func (p *Payer) answerWithoutPaying(fund envelope.Fund, result *envelope.Result) (answered bool, err error) {
	earlier, err := p.plain.Claim(p.life, p.terms.ID, result.User)
	if fund.Overdue(p.terms, time.Now()) {
		fund.Expire()
	}
	switch {
	case err != nil:
	case earlier != nil:
		*result = envelope.Result{Outcome: envelope.Repeat, Claim: *earlier}
	case fund.State() != envelope.Open:
		result.Outcome = fund.Refusal()
	}
	return result.Outcome != "", err
}

func (p *Payer) draw(fund *envelope.Fund, result *envelope.Result) {
	result.Outcome, result.Replica, result.AtMillis = envelope.Won, p.store.Client().Owner(), time.Now().UnixMilli()
	fund.Pay(p.terms, mathrand.New(mathrand.NewPCG(mathrand.Uint64(), mathrand.Uint64())), &result.Claim)
}
