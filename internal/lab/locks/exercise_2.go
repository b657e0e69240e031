package locks

import (
	"context"
	"errors"

	"hongbao/lockclient"
)

// exercise2 writes its name into the node, so that it knows its own lock again
// after a lost reply, and never deletes another's. Mend it until this passes:
//
//	go run ./cmd/hongbao lesson --matrix --strategy exercise-2
type exercise2 struct {
	*Kit
	node, me string
}

func newExercise2(k *Kit) Lock { return exercise2{Kit: k, node: k.Path + "/holder", me: k.Host} }

func (l exercise2) Acquire(ctx context.Context) error {
	for {
		err := l.ZK.CreateEphemeral(ctx, l.node, l.me)
		if !errors.Is(err, lockclient.ErrNodeExists) {
			return err
		}
		if owner, _ := l.ZK.Get(ctx, l.node); owner == l.me {
			return nil
		}
		if err := l.ZK.Await(ctx, l.node); err != nil {
			return err
		}
	}
}

func (l exercise2) Release(ctx context.Context) error {
	if owner, err := l.ZK.Get(ctx, l.node); owner != l.me {
		return err
	}
	return l.ZK.Delete(ctx, l.node)
}

func (l exercise2) Guards(fund Reading) []lockclient.Op {
	return []lockclient.Op{lockclient.Check(fund.Path, fund.Version)}
}
