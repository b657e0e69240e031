package faulttest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"hongbao/envelope/teller"
	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
	"hongbao/loadgen/check"
	"hongbao/web/api"
)

// An ensemble is three members of Apache ZooKeeper, and three replicas that may use any of them.
type ensemble struct {
	*cluster.ZooKeeper
	replicas *cluster.Replicas
	clients  []*api.Client
}

func TestOnAnEnsemble(t *testing.T) {
	t.Parallel()
	// A member that is cut off serves its old data for 6 s, which gives a stale read its chance.
	e := ensemble{
		ZooKeeper: testbed.ZooKeeper(t, cluster.ZooKeeperOptions{
			Kind: cluster.Apache, Members: 3, ExtraConfig: []string{"syncLimit=24"},
		}),
	}
	e.replicas, e.clients = start(t, cluster.ReplicaOptions{ZK: e.Addr(), Count: 3})
	for _, step := range []struct {
		name string
		play func(*scene)
	}{
		{"the leader is killed under load", e.killLeader},
		{"a cut-off follower gives no stale read", e.cutOffFollower},
		{"a cut-off leader gives no stale read", e.cutOffLeader},
		{"the quorum is lost and comes back", e.loseQuorum},
		{"everything is killed and starts on the same data", e.killEverything},
	} {
		t.Run(step.name, func(t *testing.T) {
			if err := e.Start(t.Context()); err != nil {
				t.Fatal(err)
			}
			step.play(newScene(t, e.clients[0], 6*wave))
		})
	}
}

func (e ensemble) roles(s *scene) (leader *cluster.Member, followers []*cluster.Member) {
	leader, err := e.Leader(s.ctx)
	s.ok(err)
	return leader, slices.DeleteFunc(slices.Clone(e.Members()), func(m *cluster.Member) bool { return m == leader })
}

// pinnedTo starts a replica that knows only one member.
func pinnedTo(s *scene, name string, member *cluster.Member) *api.Client {
	_, clients := start(s, cluster.ReplicaOptions{ZK: member.Addr(), Count: 1, NamePrefix: name})
	return clients[0]
}

func (e ensemble) killLeader(s *scene) {
	l := s.startLoad(e.clients)
	for range 2 {
		leader, _ := e.roles(s)
		l.flow()
		leader.Kill()
		l.flow() // on the two that are left
		s.ok(e.Start(s.ctx))
	}
	l.finish()
}

func (e ensemble) cutOffFollower(s *scene) {
	leader, followers := e.roles(s)
	stale, fresh := pinnedTo(s, "stale-", followers[0]), pinnedTo(s, "fresh-", leader)
	s.insist(stale, "ann")
	followers[0].Cut()
	defer followers[0].Heal()
	s.insist(fresh, "bo")
	readAcrossACut(s, stale, followers[0], 2)
}

func (e ensemble) cutOffLeader(s *scene) {
	leader, followers := e.roles(s)
	stale, fresh := pinnedTo(s, "stale-", leader), pinnedTo(s, "fresh-", followers[0])
	s.insist(stale, "ann")
	leader.Cut()
	defer leader.Heal()
	// Restarted, the followers elect a new leader at once, while the old one still thinks that it leads.
	for _, follower := range followers {
		follower.Kill()
		s.ok(follower.Start())
	}
	s.insist(fresh, "bo")
	readAcrossACut(s, stale, leader, 2)
}

// readAcrossACut reads through a member that has missed the last claim, and again once it is healed.
func readAcrossACut(s *scene, stale *api.Client, member *cluster.Member, claimed int64) {
	s.Logf("the member that is cut off says that its mode is %q", member.Mode(s.ctx))
	if found, err := s.read(stale); err == nil {
		s.Fatalf("a read passed without a quorum, and shows %d of %d claims", found.Claimed, claimed)
	}
	if outcome := s.claim(stale, "cy"); outcome != check.Busy {
		s.Errorf("a claim without a quorum heard %s", outcome)
	}
	member.Heal()
	s.insist(stale, "bo")
	s.judge(stale)
}

func (e ensemble) loseQuorum(s *scene) {
	l := s.startLoad(e.clients)
	leader, followers := e.roles(s)
	l.flow()
	leader.Kill()
	followers[0].Kill()
	for i, replica := range e.clients {
		testbed.Eventually(s, "/readyz fails", func() bool {
			_, err := replica.Ready(s.ctx)
			return api.CodeOf(err) == api.Busy
		})
		asked := time.Now()
		outcome := s.claim(replica, fmt.Sprint("turned-away", i))
		_, err := s.read(replica)
		if waited := time.Since(asked); outcome != check.Busy || api.CodeOf(err) != api.Busy ||
			waited > teller.DefaultMaxWait*3/4 {
			s.Errorf("without a quorum a claim heard %s and a read %v, after %v", outcome, err, waited)
		}
	}
	s.ok(e.Start(s.ctx))
	for i, replica := range e.clients {
		s.insist(replica, fmt.Sprint("back", i))
		_, err := replica.Ready(s.ctx)
		s.ok(err)
	}
	l.finish()
}

func (e ensemble) killEverything(s *scene) {
	l := s.startLoad(e.clients)
	l.flow()
	l.flow()
	for _, member := range e.Members() {
		member.Kill()
	}
	for i := range e.clients {
		s.ok(e.replicas.Kill(i))
	}
	s.ok(e.Start(s.ctx))
	for i := range e.clients {
		s.ok(e.replicas.Start(s.ctx, i))
	}
	l.finish()
}
