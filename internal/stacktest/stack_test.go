//go:build unix

package stacktest

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"hongbao/envelope"
	"hongbao/internal/testbed"
	"hongbao/loadgen"
	"hongbao/web/api"
)

// The steps share one stack, and each leaves it whole for the next.
func TestStack(t *testing.T) {
	if os.Getenv("STACK_TEST") != "true" {
		t.Skip("it needs Docker and some minutes: run .ci/compose, or set STACK_TEST=true to use the official images")
	}
	s := newStack(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"up becomes healthy", s.up},
		{"only the gateway is published and hongbao is not root", s.isClosed},
		{"the page and the lessons work", s.teaches},
		{"loadgen exits with its verdict", s.judgesLocks},
		{"a replica that crashes is restarted", s.restartsReplicas},
		{"scaling to 20 replicas and back", s.survivesScaling},
		{"killing a replica", s.survivesAKill},
		{"cutting a replica off the network", s.survivesACut},
		{"stopping the leader", s.survivesALostLeader},
		{"down and up keeps every claim", s.keepsItsData},
	} {
		if !t.Run(step.name, step.run) {
			break
		}
	}
}

func (s *stack) isClosed(t *testing.T) {
	const bindings = `{{range .NetworkSettings.Ports}}{{range .}}http://{{.HostIp}}:{{.HostPort}}{{end}}{{end}}`
	if published := s.docker(t,
		append([]string{"inspect", "--format", bindings}, s.containers(t, "")...)...); published != s.gateway.URL {
		t.Errorf("published %q, want only %s", published, s.gateway.URL)
	}
	for _, service := range []string{"gateway", "replica"} {
		if top := s.docker(t, "top", s.containers(t, service)[0], "-o", "pid,uid"); slices.Contains(strings.Fields(top),
			"0") {
			t.Errorf("the %s runs as root:\n%s", service, top)
		}
	}
}

func (s *stack) teaches(t *testing.T) {
	checkPage(t, s.ctx, s.gateway)
	for _, name := range []string{"frozen-holder", "redis-expire", "sql-row"} { // one for each store
		checkLesson(t, s.ctx, s.gateway, name)
	}
}

func (s *stack) judgesLocks(t *testing.T) {
	sound := s.judge(t, 0, runLoadgen)
	if sound.PaidCents != sound.TotalCents || sound.Replicas != 5 ||
		!strings.Contains(sound.Store, "Apache ZooKeeper") {
		t.Errorf("%d replicas on %s paid %d of %d cents", sound.Replicas, sound.Store, sound.PaidCents,
			sound.TotalCents)
	}
	if broken := s.judge(t, 1, runLoadgen+"--strategy none"); broken.PaidCents <= broken.TotalCents {
		t.Errorf("with no lock it paid only %d of %d cents", broken.PaidCents, broken.TotalCents)
	}
}

func (s *stack) restartsReplicas(t *testing.T) {
	report := s.judge(t, 0, runLoadgen+"--chaos kill,drop-reply,expire --shares 2000")
	if report.Faults[loadgen.Kill] == 0 || report.PaidCents != report.TotalCents {
		t.Errorf("paid %d of %d cents, with the faults %v", report.PaidCents, report.TotalCents, report.Faults)
	}
	s.awaitRegistered(t, 5)
}

func (s *stack) survivesScaling(t *testing.T) {
	report := s.underLoad(t, throughGateway, func(l load) {
		s.do(t, "up --detach --scale replica=20")
		s.awaitHealth(t, 20)
		l.awaitPayouts(t)
		s.do(t, "up --detach --scale replica=5")
		s.awaitHealth(t, 5)
	})
	if report.Replicas != 20 {
		t.Errorf("%d replicas paid, want 20", report.Replicas)
	}
}

func (s *stack) survivesAKill(t *testing.T) {
	s.underLoad(t, "", func(l load) {
		victim := s.containers(t, "replica")[0]
		s.docker(t, "kill", victim)
		s.awaitRegistered(t, 4)
		l.awaitPayouts(t)
		s.docker(t, "start", victim)
		s.awaitRegistered(t, 5)
	})
}

func (s *stack) survivesACut(t *testing.T) {
	s.underLoad(t, throughGateway, func(l load) {
		victim, network := s.containers(t, "replica")[0], s.project+"_inside"
		s.docker(t, "network", "disconnect", network, victim)
		s.awaitRegistered(t, 4)
		l.awaitPayouts(t)
		s.docker(t, "network", "connect", network, victim)
		s.awaitRegistered(t, 5)
	})
}

func (s *stack) survivesALostLeader(t *testing.T) {
	s.underLoad(t, "", func(l load) {
		old := s.leader(t)
		s.do(t, "stop "+old)
		t.Logf("%s leads in place of %s", s.leader(t), old)
		l.awaitPayouts(t)
		s.docker(t, "start", s.containers(t, old)[0])
		s.await(t, "the old leader follows", func() bool { return strings.Contains(s.ask(t, old), "Mode: follower") })
	})
}

func (s *stack) keepsItsData(t *testing.T) {
	claim := func(id, user string) api.Result {
		result, err := s.gateway.Claim(s.ctx, id, api.ClaimRequest{User: user})
		testbed.Need(t, err)
		return result
	}
	first := map[string]api.Result{} // of open envelopes, one for each store
	for _, strategy := range []string{envelope.Batched, "redis-fenced", "sql-row"} {
		open, err := s.gateway.Create(s.ctx, api.Terms{Amount: "88.88", Shares: 3, Strategy: strategy}, "")
		testbed.Need(t, err)
		first[open.ID] = claim(open.ID, "first")
		claim(open.ID, "second")
	}
	ledgers := func() map[string]string {
		all := map[string]string{}
		for _, e := range s.envelopes(t) {
			all[e.ID] = fetch(t, s.ctx, s.gateway, "/api/envelopes/"+e.ID+"/ledger.csv")
		}
		return all
	}
	token, envelopes, before := s.gateway.Token, s.envelopes(t), ledgers()

	s.do(t, "down")
	if left := s.containers(t, ""); len(left) > 0 {
		t.Fatalf("down left the containers %v", left)
	}
	s.up(t)

	if after := s.envelopes(t); !reflect.DeepEqual(after, envelopes) || s.gateway.Token != token {
		t.Errorf("the token has changed, or the envelopes have: from\n%+v\nto\n%+v", envelopes, after)
	}
	if !maps.Equal(ledgers(), before) {
		t.Error("a ledger has changed")
	}
	for id, won := range first {
		again, last := claim(id, "first"), claim(id, "last")
		drained, err := s.gateway.Envelope(s.ctx, id)
		if err != nil || again.Outcome != envelope.Repeat || again.Cents != won.Cents || last.Outcome != envelope.Won ||
			drained.PaidCents != 8888 {
			t.Errorf("%s: first %+v, again %+v, last %+v; %d cents paid, %v", drained.Strategy, won, again, last,
				drained.PaidCents, err)
		}
	}
	t.Logf("%d envelopes and %d lines of ledger were kept", len(before),
		strings.Count(strings.Join(slices.Collect(maps.Values(before)), ""), "\n"))
}
