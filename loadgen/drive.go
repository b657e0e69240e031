package loadgen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"

	"hongbao/envelope"
	"hongbao/loadgen/check"
	"hongbao/lockclient/backoff"
	"hongbao/web/api"
)

const (
	progressInterval = 250 * time.Millisecond
	// stopGrace is how long the requests in flight may take once the load is stopped.
	stopGrace = 3 * time.Second
)

var (
	errInterrupted = errors.New("interrupted")
	errNoProgress  = errors.New("no progress")
)

// A driver has every user ask until they have an outcome.
type driver struct {
	*Config
	ids      []string // of the envelopes
	fleet    *fleet
	crowd    *crowd
	recorder *recorder
	chaos    *chaos // nil without faults

	seats *semaphore.Weighted // counts second requests against the concurrency; nil without repeats
	abort context.CancelCauseFunc
}

// drive returns why the load ended early, or nil.
func (d *driver) drive(ctx context.Context) error {
	// The end of sending stops new requests; the end of ctx also drops those in flight.
	ctx, d.abort = context.WithCancelCause(ctx)
	defer d.fleet.probes.Wait()
	defer d.abort(nil)
	sending, stopSending := context.WithCancelCause(ctx)
	defer stopSending(nil)
	if d.Repeat > 0 {
		d.seats = semaphore.NewWeighted(int64(max(d.Concurrency, 2)))
	}

	var workers sync.WaitGroup
	for worker := range d.Concurrency {
		workers.Go(func() { d.work(ctx, sending, d.crowd.lanesOf(worker, d.Concurrency)) })
	}
	done := make(chan struct{})
	go func() { workers.Wait(); close(done) }()

	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for stop := d.Stop; ; {
		select {
		case <-stop:
			stop = nil
			stopSending(errInterrupted)
			defer time.AfterFunc(stopGrace, func() { d.abort(errInterrupted) }).Stop()
		case <-ticker.C:
			d.reportProgress(false)
			if d.chaos.current() == ZKRestart { // however long we take to start it, the service is not to blame
				d.recorder.excuse()
			}
			if err := d.recorder.stuck(d.Patience); err != nil {
				d.abort(err)
			}
		case <-done:
			d.recorder.finish()
			d.reportProgress(true)
			return context.Cause(sending)
		}
	}
}

func (d *driver) reportProgress(last bool) {
	if d.OnProgress == nil {
		return
	}
	progress := d.recorder.progress()
	progress.Users, progress.Fault, progress.Judging = int64(d.Users), d.chaos.current(), last
	d.OnProgress(progress)
}

func (d *driver) work(ctx, sending context.Context, lanes []*lane) {
	first, second := &asker{driver: d}, &asker{driver: d, second: true}
	var repeaters []uint32
	for {
		p, ok := d.crowd.next(lanes)
		if !ok {
			return
		}
		repeaters = repeaters[:0]
		for _, number := range p.users {
			if d.crowd.repeats(number) {
				repeaters = append(repeaters, number)
			}
		}
		requests := int64(1 + min(len(repeaters), 1))
		planned, ok := d.await(sending, p, requests)
		if !ok {
			return
		}
		if len(repeaters) == 0 {
			first.ask(ctx, p.target, p.users, planned)
		} else {
			var twin sync.WaitGroup
			twin.Go(func() { second.ask(ctx, p.target+1, repeaters, planned) })
			first.ask(ctx, p.target, p.users, planned)
			twin.Wait()
		}
		if d.seats != nil {
			d.seats.Release(requests)
		}
	}
}

// await waits for a party's time to ask, and returns the time that its latency counts from.
func (d *driver) await(sending context.Context, p party, requests int64) (planned time.Duration, ok bool) {
	switch {
	case d.Rate > 0:
		planned = time.Duration(p.progress * float64(d.Users) / d.Rate * float64(time.Second))
		sleep(sending, planned-d.recorder.now())
	case d.chaos != nil:
		d.chaos.admit(sending)
	}
	if sending.Err() != nil || d.seats != nil && d.seats.Acquire(sending, requests) != nil {
		return 0, false
	}
	if d.Rate == 0 {
		planned = d.recorder.now()
	}
	return planned, true
}

// An asker sends one request at a time, and reuses its buffers.
type asker struct {
	*driver
	second   bool // it sends the second request of users who ask twice
	envelope int
	users    []string
	answers  []check.Answer
}

// ask tries one target after another, with the same users, until they have their outcomes.
func (a *asker) ask(ctx context.Context, target int, numbers []uint32, planned time.Duration) {
	a.users, a.envelope = a.users[:0], a.crowd.envelopeOf(numbers[0])
	for _, number := range numbers {
		a.users = append(a.users, a.crowd.user(number))
	}
	a.recorder.begin()
	// The pauses start far below a Retry-After, which is in whole seconds, so that a measured stall is the service's.
	for pauses := (backoff.Backoff{}); ; {
		target = a.fleet.pick(target)
		sent := a.recorder.now()
		results, err := a.send(ctx, target, numbers)
		a.note(results, err, sent)
		if err == nil {
			a.recorder.answered(a.envelope, a.answers, planned, a.second)
			return
		}
		a.recorder.failed(a.envelope, a.answers, err)
		if errors.Is(err, syscall.EMFILE) {
			a.abort(fmt.Errorf("%w; this run needs up to %d, so raise \"ulimit -n\", or lower -c", err,
				2*a.Concurrency))
		} else if hopeless(err) {
			a.abort(fmt.Errorf("a claim failed for good: %w", err))
		}
		a.fleet.suspect(ctx, target)
		if pauses.Wait(ctx) != nil {
			return
		}
	}
}

func (a *asker) send(ctx context.Context, target int, numbers []uint32) (results []api.Result, err error) {
	client := a.fleet.claims[target]
	if a.Batch > 1 {
		results, err = client.ClaimBatch(ctx, a.ids[a.envelope],
			api.BatchRequest{Users: a.users, Passphrase: a.Terms.Passphrase})
	} else {
		request := api.ClaimRequest{User: a.users[0], Passphrase: a.Terms.Passphrase}
		if a.Name != nil {
			request.Name = a.Name(int(numbers[0]))
		}
		results = make([]api.Result, 1)
		results[0], err = client.Claim(ctx, a.ids[a.envelope], request)
	}
	if err == nil && !slices.EqualFunc(results, a.users, func(r api.Result, user string) bool {
		return r.User == user && final(r.Outcome)
	}) {
		err = fmt.Errorf("%s did not give one outcome for each user who asked; %w", a.fleet.clients[target].URL,
			api.ErrForeign)
	}
	return results, err
}

func final(outcome envelope.Outcome) bool {
	return outcome.Paid() || outcome == envelope.Empty || outcome == envelope.TooLate
}

// note turns the end of one attempt into an answer for each of its users.
func (a *asker) note(results []api.Result, err error, sent time.Duration) {
	answer := check.Answer{Outcome: check.Unknown, Sent: sent, Done: a.recorder.now()}
	if api.NeverSent(err) || slices.Contains([]api.Code{api.Busy, api.Full, api.Refused}, api.CodeOf(err)) {
		answer.Outcome = check.Busy
	}
	a.answers = a.answers[:0]
	for i, user := range a.users {
		answer.User = user
		if err == nil {
			answer.Outcome, answer.Cents, answer.Seq = results[i].Outcome, results[i].Cents, results[i].Seq
		}
		a.answers = append(a.answers, answer)
	}
}
