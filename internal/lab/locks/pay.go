package locks

import (
	"context"
	"time"

	"hongbao/envelope"
	"hongbao/internal/lab/replica/probe"
	"hongbao/lockclient"
)

// payOnce is the routine that every teaching lock shares.
func (p *Payer) payOnce(acquiring context.Context, k *Kit, result *envelope.Result) error {
	lock := p.strategy.New(k)
	if err := lock.Acquire(acquiring); err != nil {
		return err
	}
	k.holds(probe.Locked)

	err := p.readDrawWrite(k, lock, result)

	k.holds(probe.Unlocking)
	_ = lock.Release(p.life) // what a failed unlock leads to is part of the lesson
	return err
}

func (p *Payer) readDrawWrite(k *Kit, lock Lock, result *envelope.Result) error {
	fund, reading, err := p.read(lock)
	if err != nil {
		return err
	}
	k.saw(probe.Read, fund, 0)
	if answered, err := p.answerWithoutPaying(*fund, result); answered || err != nil {
		return err
	}

	next := *fund
	p.draw(&next, result)
	time.Sleep(p.terms.Work())

	var guards []lockclient.Op
	if guarded, ok := lock.(Guarded); ok {
		guards = guarded.Guards(reading)
	}
	if err := p.plain.Write(p.life, p.terms.ID, &result.Claim, next, guards); err != nil {
		k.saw(probe.Refused, fund, 0)
		return err
	}
	*fund = next
	k.saw(probe.Wrote, fund, result.Cents)
	return nil
}
