//go:build unix

package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
	"hongbao/web/api"
)

// startServe waits for the URL that a replica prints.
func startServe(t *testing.T, args ...string) (*server, string) {
	t.Helper()
	d := startServer(t, append([]string{"serve", "--listen", "0"}, args...)...)
	testbed.Eventually(t, "the replica prints its URL", func() bool { return strings.HasSuffix(d.read(d.out), "\n") })
	return d, strings.TrimSpace(d.read(d.out))
}

func TestServeAnswersItsClaimsOnSIGTERMAndLeaves(t *testing.T) {
	t.Parallel()
	zk, ctx := testbed.Builtin(t), t.Context()
	d, url := startServe(t, "--zk", zk.Addr(), "--name", "r1")
	printed := startJudged(t, "HONGBAO_ZK="+zk.Addr()+" token").exits(0).stdout.String()
	client := &api.Client{URL: url, Token: strings.TrimSuffix(printed, "\n")}
	sent, err := client.Create(ctx, api.Terms{Amount: "88", Shares: 20}, "")
	testbed.Need(t, err)

	s := store.New(lockWitness(t, zk), store.DefaultRoot)
	registered := func() int {
		replicas, err := s.Replicas(ctx)
		testbed.Need(t, err)
		return len(replicas)
	}
	hold, err := s.Client().Lock(ctx, s.LockPath(sent.ID), lockclient.LockOptions{})
	testbed.Need(t, err)
	var claims sync.WaitGroup
	for user := range 10 {
		claims.Go(func() {
			if result, err := client.Claim(ctx, sent.ID,
				api.ClaimRequest{User: fmt.Sprint(user)}); result.Outcome != envelope.Won {
				t.Errorf("a claim that was waiting heard %+v, %v", result, err)
			}
		})
	}
	testbed.Eventually(t, "ten claims wait", func() bool {
		return registered() == 1 && hasMetric(t, url, "hongbao_claims_waiting 10")
	})

	testbed.Need(t, d.cmd.Process.Signal(syscall.SIGTERM))
	testbed.Eventually(t, "the replica withdraws, with its claims still waiting", func() bool {
		return registered() == 0
	})
	testbed.Need(t, hold.Unlock(ctx))
	claims.Wait()
	err = d.cmd.Wait()
	queue, queueErr := s.Client().Queue(ctx, s.LockPath(sent.ID))
	if log := d.read(d.log); err != nil || queueErr != nil || len(queue) > 0 || strings.Contains(log, client.Token) ||
		strings.Contains(log, `"error"`) {
		t.Errorf("it ended with %v, left the queue as %v (%v), and logged:\n%s", err, queue, queueErr, log)
	}
}

func hasMetric(t *testing.T, url, line string) bool {
	response, err := http.Get(url + "/metrics")
	testbed.Need(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	testbed.Need(t, err)
	return strings.Contains(string(metrics), "\n"+line+"\n")
}

func TestAGivenTokenIsUsedAndNeverStoredOrShown(t *testing.T) {
	t.Parallel()
	const token = "given-secret"
	zk := testbed.Builtin(t).Addr()
	d, url := startServe(t, "--zk", zk, "--token", " "+token+"\n")
	if replicas, err := (&api.Client{URL: url, Token: token}).Replicas(t.Context()); err != nil || len(replicas) != 1 ||
		replicas[0].URL != url {
		t.Errorf("got %v, %v", replicas, err)
	}
	startJudged(t, "token --zk "+zk).exits(exitCannotRun, "no operator token at /hongbao/token", "--token")
	help := startJudged(t, "HONGBAO_TOKEN="+token+" serve --help").exits(0, "HONGBAO_TOKEN", "Examples")
	if d.interrupt(); strings.Contains(d.read(d.log)+d.read(d.out)+help.stdout.String(), token) {
		t.Errorf("the token shows:\n%s%s", d.read(d.log), &help.stdout)
	}
}

func TestCommandsRefuseWithTheCauseAndTheCure(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Need(t, err)
	defer taken.Close()
	stopped := testbed.Builtin(t)
	stopped.Stop()
	zk := " --zk " + stopped.Addr()
	unreachable := []*judged{startJudged(t, "serve --listen 0"+zk), startJudged(t, "token"+zk)}

	startJudged(t, "serve --listen "+taken.Addr().String()+zk).exits(exitCannotRun,
		taken.Addr().String()+" is already in use", "--listen")
	for line, says := range map[string]string{
		"serve":                                             "--zk",
		"serve --zk http://127.0.0.1:2181":                  "--zk: the ZooKeeper address",
		"token --zk 127.0.0.1:port":                         "write host:port",
		"lock /a --zk 127.0.0.1:port -- true":               "--zk: ",
		"demo --zk 127.0.0.1:port":                          "--zk: ",
		"gateway --listen 99999" + zk:                       "--listen: ",
		"lesson local --target 127.0.0.1:1,ftp://127.0.0.1": "--target: ",
		"serve --lisen 0" + zk:                              `did you mean "--listen"`,
		"serve --listen localhost" + zk:                     "--listen: ",
		"serve --listen 99999" + zk:                         "--listen: ",
		"serve --listen=" + zk:                              "--listen: ",
		"serve --listen http://127.0.0.1:8081" + zk:         "such as 127.0.0.1:8081",
		"serve --name a/b" + zk:                             `--name: "a/b" can't name a replica`,
		"serve --advertise r1:8081" + zk:                    "--advertise: ",
		"serve --session-timeout 0s" + zk:                   "such as 10s",
		"HONGBAO_SESSION_TIMEOUT=10 serve" + zk:             "HONGBAO_SESSION_TIMEOUT",
	} {
		startJudged(t, line).exits(exitUsage, says)
	}
	for _, run := range unreachable {
		run.exits(exitCannotRun, "cannot reach ZooKeeper at "+stopped.Addr(),
			"check the address and that it is running")
	}
}

func TestVersionNamesTheCommitAndTheStoredFormat(t *testing.T) {
	t.Parallel()
	startJudged(t, "--version").exits(0, "hongbao, commit ")
	startJudged(t, "version").exits(0, "hongbao, commit ", fmt.Sprint("stored format ", store.FormatVersion),
		runtime.GOOS)
}
