package locks

import (
	"context"

	"hongbao/lockclient"
)

// exercise3 copies the fence of zk-fenced onto the lock with one node: the write
// goes through only if the node exists. Mend it until this passes:
//
//	go run ./cmd/hongbao lesson --matrix --strategy exercise-3
type exercise3 struct{ zkEphemeral }

func newExercise3(k *Kit) Lock { return exercise3{zkEphemeral{k}} }

func (l exercise3) Release(ctx context.Context) error {
	if owner, err := l.ZK.Get(ctx, l.Path+"/holder"); owner != l.Owner {
		return err
	}
	return l.ZK.Delete(ctx, l.Path+"/holder")
}

func (l exercise3) Guards(Reading) []lockclient.Op {
	return []lockclient.Op{lockclient.Check(l.Path+"/holder", lockclient.AnyVersion)}
}
