package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"hongbao/envelope"
	"hongbao/internal/cluster"
	"hongbao/internal/lab/labapi"
	"hongbao/internal/lab/replica/probe"
	"hongbao/internal/testbed"
	"hongbao/web/api"
)

// A labBench is replica processes in lab mode.
type labBench struct {
	*bench
	replicas *cluster.Replicas
}

func newLabBench(t *testing.T, options cluster.ReplicaOptions) *labBench {
	b := &labBench{bench: emptyBench(t, testbed.Builtin)}
	options.Count, options.ZK, options.Lab, options.Token = 2, b.zk.Addr(), true, "lab-token"
	b.replicas = testbed.Replicas(t, options)
	for _, url := range b.replicas.URLs() {
		b.clients = append(b.clients, &api.Client{URL: url, Token: options.Token, HTTP: &http.Client{Transport: b}})
	}
	return b
}

func (b *labBench) lab(replica int) labapi.Client { return labapi.Client{Client: b.clients[replica]} }

func (b *labBench) happens(replica int, fault api.Fault) {
	b.Helper()
	if report, err := b.clients[replica].Fault(b.Context(), fault); err != nil || !report.Happened {
		b.Errorf("%+v gave %+v, %v", fault, report, err)
	}
}

// keepClaiming sends one user after another to a replica, each until answered, and returns what they were told.
func (b *labBench) keepClaiming(replica int, id string) (stop func() (told envelope.Cents)) {
	stopped, total := make(chan struct{}), make(chan envelope.Cents, 1)
	go func() {
		var told envelope.Cents
		for user := 0; b.Context().Err() == nil; {
			result, err := b.clients[replica].Claim(b.Context(), id,
				api.ClaimRequest{User: fmt.Sprint("r", replica, "u", user)})
			if err != nil {
				time.Sleep(10 * time.Millisecond)
				continue
			}
			user, told = user+1, told+result.Cents
			select {
			case <-stopped:
				total <- told
				return
			default:
			}
		}
	}()
	return func() envelope.Cents { close(stopped); return <-total }
}

func TestEveryFaultStrikesAHolderAndCostsNoCent(t *testing.T) {
	b := newLabBench(t, cluster.ReplicaOptions{Restart: true})
	id := b.send(api.Terms{Amount: "1000000", Shares: 10_000_000})
	before, err := b.clients[0].Lab(t.Context())
	b.ok(err)
	stopFirst, stopSecond := b.keepClaiming(0, id), b.keepClaiming(1, id)
	for _, fault := range []api.Fault{
		{Kind: api.Freeze, Millis: 50}, {Kind: api.Hang, Millis: 50}, {Kind: api.Cut, Millis: 50},
		{Kind: api.Cut, Millis: 50, Silent: true},
		{Kind: api.DropReply, Millis: api.MaxFaultMillis}, {Kind: api.Expire}, {Kind: api.Crash},
	} {
		fault.HoldingMillis = api.MaxFaultMillis
		b.happens(0, fault)
	}
	told := stopFirst() + stopSecond()
	testbed.Eventually(t, "the replica is a new process", func() bool {
		after, err := b.clients[0].Lab(t.Context())
		return err == nil && after.Boot != before.Boot
	})
	if view, err := b.clients[0].Envelope(t.Context(), id); err != nil || view.PaidCents != told {
		t.Fatalf("users were told %s, and the envelope says %s, %v", told, view.PaidCents, err)
	}
}

func TestAFaultWithNothingToStrikeDidNotHappen(t *testing.T) {
	b := newLabBench(t, cluster.ReplicaOptions{})
	for _, fault := range []api.Fault{{Kind: api.DropReply, Millis: 10}, {Kind: api.Crash, HoldingMillis: 10}} {
		if report, err := b.clients[0].Fault(t.Context(), fault); err != nil || report.Happened {
			t.Errorf("%+v gave %+v, %v", fault, report, err)
		}
	}
}

func TestAFrozenReplicaAnswersNothingAndACutOneIsNotReady(t *testing.T) {
	b := newLabBench(t, cluster.ReplicaOptions{})
	var faults sync.WaitGroup
	defer faults.Wait()
	for replica, kind := range []api.FaultKind{api.Freeze, api.Cut} {
		faults.Go(func() {
			_, _ = b.clients[replica].Fault(t.Context(), api.Fault{Kind: kind, Millis: api.MaxFaultMillis})
		})
		defer func() { _ = b.replicas.Kill(replica) }()
	}
	impatient := api.Client{URL: b.clients[0].URL, HTTP: &http.Client{Timeout: 300 * time.Millisecond}}
	testbed.Eventually(t, "the frozen replica is silent", func() bool {
		_, err := impatient.Ready(t.Context())
		return err != nil && api.CodeOf(err) == ""
	})
	testbed.Eventually(t, "the replica that is cut off says so", func() bool {
		_, err := b.clients[1].Ready(t.Context())
		return api.CodeOf(err) == api.Busy
	})
}

func TestLabCallsNeedTheTokenAndLabMode(t *testing.T) {
	b := newLabBench(t, cluster.ReplicaOptions{})
	id := b.send(api.Terms{Amount: "10", Shares: 2, Strategy: "none"})
	ordinary := &api.Client{Token: "lab-token"}
	ordinary.URL = testbed.Replicas(t,
		cluster.ReplicaOptions{Count: 1, ZK: b.zk.Addr(), Token: ordinary.Token, NamePrefix: "plain"}).URLs()[0]
	guest := &api.Client{URL: b.clients[0].URL}
	for _, call := range []string{"GET status", "POST faults", "GET @/nodes", "GET @/pending", "PUT @/probe",
		"DELETE @/probe", "POST @/cues", "GET @/events"} {
		method, path, _ := strings.Cut(strings.Replace(call, "@", "envelopes/"+id, 1), " ")
		b.refused(guest.Call(t.Context(), method, "/api/lab/"+path, api.Fault{Kind: api.Crash}, nil), api.Unauthorized,
			"token")
		b.refused(ordinary.Call(t.Context(), method, "/api/lab/"+path, api.Fault{Kind: api.Crash}, nil), api.NotFound,
			"no call")
	}
	_, err := ordinary.Create(t.Context(), api.Terms{Amount: "10", Shares: 2, Strategy: "none"}, "")
	b.refused(err, api.Invalid, "--lab")
	_, err = ordinary.Claim(t.Context(), id, api.ClaimRequest{User: "u"})
	b.refused(err, api.Invalid, "--lab")

	won := b.claim(0, id, "u")
	if view, err := ordinary.Envelope(t.Context(), id); err != nil || view.PaidCents != won.Cents {
		t.Fatalf("a replica outside lab mode reads %+v, %v", view, err)
	}
}

func TestBadLabInputIsRefusedByName(t *testing.T) {
	b := newLabBench(t, cluster.ReplicaOptions{})
	ctx, client := t.Context(), b.lab(0)
	for strategy, says := range map[string]string{"nope": "use one of local", "redis-token": "--redis",
		"sql-row": "--postgres"} {
		_, err := client.Create(ctx, api.Terms{Amount: "10", Shares: 2, Strategy: strategy}, "")
		b.refused(err, api.Invalid, says)
	}
	for says, fault := range map[string]api.Fault{
		"kind:": {Kind: "melt"}, "ms:": {Kind: api.Freeze}, "to 60000": {Kind: api.Cut, Millis: 60_001},
		"holding_ms:": {Kind: api.Crash, HoldingMillis: -1},
	} {
		_, err := client.Fault(ctx, fault)
		b.refused(err, api.Invalid, says)
	}
	id := b.send(api.Terms{Amount: "10", Shares: 2, Strategy: "none"})
	b.refused(client.Cue(ctx, id, labapi.Cue{Do: labapi.DoCrash}), api.NotFound, "no probe")
	_, err := client.Probe(ctx, id, nil)
	b.ok(err)
	for says, cue := range map[string]labapi.Cue{
		"do:": {Do: "dance"}, "stop: is required": {Do: labapi.DoStop},
		"no stop point": {Do: labapi.DoStop, Stop: &probe.Stop{At: "x"}},
		"node:":         {Do: labapi.DoCreate, Node: "../fund"},
	} {
		b.refused(client.Cue(ctx, id, cue), api.Invalid, says)
	}
	b.claim(1, id, "u")
	_, err = b.lab(1).Probe(ctx, id, nil)
	b.refused(err, api.Conflict, "before the first claim")
}
