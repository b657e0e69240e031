package locks

import "hongbao/lockclient"

// cas takes no lock. Its write goes through only if nobody has written since its read.
type cas struct{ none }

func newCAS(*Kit) Lock { return cas{} }

func (cas) Guards(fund Reading) []lockclient.Op {
	return []lockclient.Op{lockclient.Check(fund.Path, fund.Version)}
}
