package faulttest

import (
	"testing"

	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
	"hongbao/web/api"
)

func TestHistoriesAreLinearizableUnderEveryFault(t *testing.T) {
	t.Parallel()
	const holding, outlastsPatience = 500, 800
	faults := []api.Fault{
		{Kind: api.DropReply, Millis: holding},
		{Kind: api.Expire, HoldingMillis: holding},
		{Kind: api.Hang, Millis: outlastsPatience, HoldingMillis: holding},
		{Kind: api.Cut, Millis: 100, HoldingMillis: holding},
		{Kind: api.Freeze, Millis: outlastsPatience, HoldingMillis: holding},
		{Kind: api.Crash, HoldingMillis: holding},
	}
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		_, clients := start(t, cluster.ReplicaOptions{ZK: z.Addr(), Count: 3, Lab: true, Restart: true})
		l := newScene(t, clients[0], 12*wave).startLoad(clients)
		for i, fault := range faults {
			testbed.Eventually(t, "a "+string(fault.Kind)+" strikes during a turn", func() bool {
				l.flow()
				report, err := clients[i%len(clients)].Fault(l.ctx, fault)
				return l.expected(err) && report.Happened
			})
		}
		l.flow()
		l.ok(z.Restart(l.ctx))
		l.flow()
		l.finish()
	})
}
