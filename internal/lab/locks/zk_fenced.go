package locks

import "hongbao/lockclient"

// zkFenced is the queue with one more line. ZooKeeper applies the write only if
// the holder's node still exists, and checks that in the same step.
type zkFenced struct{ zkQueue }

func newZKFenced(k *Kit) Lock { return &zkFenced{zkQueue{Kit: k}} }

func (l *zkFenced) Guards(Reading) []lockclient.Op {
	return []lockclient.Op{lockclient.Check(l.Path+"/"+l.hold.Node(), lockclient.AnyVersion)}
}
