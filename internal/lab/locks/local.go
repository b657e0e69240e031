package locks

import (
	"context"

	"hongbao/envelope"
)

// local is how a single server does it: the fund is a variable, behind a mutex.
type local struct{ *Kit }

func newLocal(k *Kit) Lock { return local{k} }

func (l local) Acquire(ctx context.Context) error {
	for !l.Memory.TryLock() {
		if err := l.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l local) Release(context.Context) error {
	l.Memory.Unlock()
	return nil
}

// OwnFund is paid from in place of the stored fund. Every replica has its own.
func (l local) OwnFund() *envelope.Fund { return &l.Memory.Fund }
