package cluster_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
)

// TestMain lets the test binary play a replica, or the parent of a cluster.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "serve":
		playReplica()
	case len(os.Args) > 1 && os.Args[1] == "parent":
		playParent(os.Args[2])
	default:
		m.Run()
	}
}

type selfPortrait struct {
	PID       int
	Args, Env []string
}

func playReplica() {
	flag := func(name string) string { return os.Args[slices.Index(os.Args, name)+1] }
	fmt.Fprint(os.Stderr, "hello from ")
	fmt.Fprintln(os.Stderr, flag("--name"))
	listener, err := net.Listen("tcp", flag("--listen"))
	if err != nil || os.Getenv("FAIL") == flag("--name") {
		fmt.Fprintln(os.Stderr, "out of luck")
		os.Exit(3)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(selfPortrait{os.Getpid(), os.Args[1:], os.Environ()})
		}))
	}()
	fmt.Printf("http://%s\n", listener.Addr())
	if os.Getenv("STUBBORN") == "" {
		go func() { _, _ = io.Copy(io.Discard, os.Stdin); stop() }()
	}
	<-ctx.Done()
}

// playParent starts a server and stubborn replicas, prints their addresses, and
// reports each Ctrl-C until it is killed.
func playParent(server string) {
	ctx := context.Background()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	replicas, err := cluster.StartReplicas(ctx, cluster.ReplicaOptions{Count: 2, Env: []string{"STUBBORN=1"}})
	if err != nil {
		panic(err)
	}
	var addr string
	switch server {
	case "zookeeper":
		var z *cluster.ZooKeeper
		if z, err = cluster.StartZooKeeper(ctx, cluster.ZooKeeperOptions{}); err == nil {
			addr = z.Addr()
			defer z.Stop()
		}
	case "postgres":
		var p *cluster.Postgres
		if p, err = cluster.StartPostgres(ctx); err == nil {
			_, addr, _ = strings.Cut(strings.Split(p.URL(), "/")[2], "@")
			defer p.Stop()
		}
	}
	if errors.Is(err, cluster.ErrNotInstalled) {
		addr = "missing"
	}
	_ = replicas.Pause(1)
	fmt.Println(addr, strings.ReplaceAll(strings.Join(replicas.URLs(), " "), "http://", ""))
	for range interrupts {
		fmt.Println("interrupted")
	}
	replicas.Stop()
}

func portrait(url string, timeout time.Duration) (p selfPortrait, err error) {
	client := http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return p, err
	}
	defer response.Body.Close()
	return p, json.NewDecoder(response.Body).Decode(&p)
}

func listening(addr string) bool {
	conn, err := net.Dial("tcp", strings.TrimPrefix(addr, "http://"))
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func startReplicas(t *testing.T, options cluster.ReplicaOptions) *cluster.Replicas {
	t.Helper()
	r, err := cluster.StartReplicas(t.Context(), options)
	must(t, err)
	t.Cleanup(r.Stop)
	return r
}

func TestReplicasGetTheirOwnSettingsAndNotOurs(t *testing.T) {
	t.Setenv("HONGBAO_LISTEN", "ours")
	t.Setenv("HONGBAO_TOKEN", "ours")
	r := startReplicas(t, cluster.ReplicaOptions{
		Count: 2, ZK: "zk", Root: "/r", Token: "secret", SessionTimeout: 2 * time.Second,
		Lab: true, Redis: "redis", Postgres: "pg", Args: []string{"--more"},
	})
	got, err := portrait(r.URLs()[1], time.Minute)
	must(t, err)
	const want = "serve --zk zk --listen 127.0.0.1:0 --name r2 --root /r --session-timeout 2s --lab --supervised --more"
	if args := strings.Join(got.Args, " "); args != want || got.PID != r.PID(1) || r.Names()[1] != "r2" {
		t.Errorf("%s, process %d, is process %d with %q", r.Names()[1], r.PID(1), got.PID, args)
	}
	settings := slices.DeleteFunc(got.Env, func(s string) bool { return !strings.HasPrefix(s, "HONGBAO_") })
	if slices.Sort(settings); !slices.Equal(settings,
		[]string{"HONGBAO_POSTGRES=pg", "HONGBAO_REDIS=redis", "HONGBAO_TOKEN=secret"}) {
		t.Errorf("its settings are %v", settings)
	}
}

func TestManyReplicasShareALogAndAllStop(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	r := startReplicas(t, cluster.ReplicaOptions{Count: 30, Log: &log, Restart: true})
	r.Stop()
	for i, url := range r.URLs() {
		if got, err := portrait(url, time.Second); err == nil && got.PID == r.PID(i) {
			t.Errorf("%s still answers", url)
		}
		if line := "hello from " + r.Names()[i] + "\n"; strings.Count(log.String(), line) != 1 {
			t.Errorf("want %q once in:\n%s", line, &log)
		}
	}
	wantError(t, r.Start(t.Context(), 0), "stopped")
}

func TestAReplicaThatFailsToStartIsQuoted(t *testing.T) {
	t.Parallel()
	_, err := cluster.StartReplicas(t.Context(), cluster.ReplicaOptions{Count: 3, Env: []string{"FAIL=r2"}})
	wantError(t, err, "replica r2", "exit status 3", "out of luck")
	_, err = cluster.StartReplicas(t.Context(), cluster.ReplicaOptions{Count: 1, Binary: "no-such-program"})
	wantError(t, err, "no-such-program")
}

func TestAKilledReplicaComesBackOnItsPort(t *testing.T) {
	t.Parallel()
	for _, byItself := range []bool{false, true} {
		r := startReplicas(t, cluster.ReplicaOptions{Count: 1, Restart: byItself})
		url := r.URLs()[0]
		for range 2 {
			old := r.PID(0)
			must(t, r.Kill(0))
			if !byItself {
				must(t, r.Start(t.Context(), 0))
			}
			testbed.Eventually(t, "a new process answers", func() bool {
				got, err := portrait(url, time.Minute)
				return err == nil && got.PID != old && got.PID == r.PID(0)
			})
		}
	}
}
