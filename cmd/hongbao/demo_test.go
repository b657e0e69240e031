//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
	"hongbao/lockclient/locktest"
	"hongbao/web/api"
)

// A server is a running "demo" or "gateway".
type server struct {
	t        *testing.T
	cmd      *exec.Cmd
	out, log string // files
	tmp      string
}

var presenterLinkPattern = regexp.MustCompile(`(http://\S+)/#token=(\S+)\s`)

func startServer(t *testing.T, args ...string) *server {
	t.Helper()
	return startServerOf(t, testbed.Binary(t), t.TempDir(), args...)
}

// startServerOf gives the program a folder in place of the user's own, which no test may touch.
func startServerOf(t *testing.T, binary, dataHome string, args ...string) *server {
	t.Helper()
	dir := t.TempDir()
	d := &server{t, exec.Command(binary, args...), filepath.Join(dir, "out"), filepath.Join(dir, "log"), t.TempDir()}
	out, err := os.Create(d.out)
	testbed.Need(t, err)
	log, err := os.Create(d.log)
	testbed.Need(t, err)
	d.cmd.Stdout, d.cmd.Stderr, d.cmd.Env = out, log, append(os.Environ(), "TMPDIR="+d.tmp, "XDG_DATA_HOME="+dataHome)
	testbed.Need(t, errors.Join(d.cmd.Start(), out.Close(), log.Close()))
	t.Cleanup(func() {
		if d.cmd.ProcessState == nil {
			d.interrupt()
		}
	})
	return d
}

// demoArgs keep PostgreSQL, which is slow to start, out of it.
func demoArgs(more ...string) []string {
	return append([]string{"demo", "--no-browser", "--listen", "0", "--replicas", "2", "--postgres",
		"postgres://127.0.0.1:1/none"}, more...)
}

func startDemo(t *testing.T, args ...string) *server {
	t.Helper()
	return startServer(t, demoArgs(args...)...)
}

func (d *server) read(file string) string {
	text, err := os.ReadFile(file)
	testbed.Need(d.t, err)
	return string(text)
}

// presenter waits for the presenter's link.
func (d *server) presenter() *api.Client {
	d.t.Helper()
	var link []string
	testbed.Eventually(d.t, "the presenter's link is printed", func() bool {
		link = presenterLinkPattern.FindStringSubmatch(d.read(d.out))
		return link != nil
	})
	return &api.Client{URL: link[1], Token: link[2]}
}

func (d *server) interrupt() {
	d.t.Helper()
	testbed.Need(d.t, d.cmd.Process.Signal(os.Interrupt))
	if err := d.cmd.Wait(); err != nil {
		d.t.Errorf("after Ctrl-C: %v\n%s", err, d.read(d.log))
	}
}

func TestDemoPrintsACurlLineThatWorksAndLeavesNothing(t *testing.T) {
	t.Parallel()
	d := startDemo(t, "--temporary", "--zk", "builtin", "--public-url", " https://party.example.com/#token=pasted ")
	presenter := d.presenter()
	printed := d.read(d.out)
	for _, want := range []string{"stand-in", "end with this demo", "https://party.example.com/\n"} {
		if !strings.Contains(printed, want) {
			t.Errorf("the demo doesn't say %q:\n%s", want, printed)
		}
	}
	_, err := exec.LookPath("curl")
	testbed.Need(t, err)
	curl := exec.Command("sh", "-c", regexp.MustCompile(`curl .*`).FindString(printed))
	curl.Env = append(os.Environ(), "no_proxy=*")
	reply, err := curl.Output()
	testbed.Need(t, err)
	var sent api.Envelope
	testbed.Need(t, json.Unmarshal(reply, &sent))
	if result, err := presenter.Claim(t.Context(), sent.ID, api.ClaimRequest{User: "u"}); err != nil ||
		result.Cents == 0 {
		t.Errorf("claiming from %s: %+v, %v", reply, result, err)
	}

	replicas, err := presenter.Replicas(t.Context())
	testbed.Need(t, err)
	stream, err := http.Get(presenter.URL + "/gateway/events") // an open page must not hold it up
	testbed.Need(t, err)
	defer stream.Body.Close()
	d.interrupt()
	for _, replica := range replicas {
		if _, err := (&api.Client{URL: replica.URL}).Ready(t.Context()); err == nil {
			t.Errorf("%s outlived the demo", replica.Name)
		}
	}
	if left, _ := os.ReadDir(d.tmp); len(left) > 0 || len(replicas) != 2 ||
		strings.Contains(d.read(d.log), presenter.Token) {
		t.Errorf("%d replicas left %v behind, with this log:\n%s", len(replicas), left, d.read(d.log))
	}
}

func TestDemoKeepsWhatItWasGivenAndClearsItsOwnShowAfterACrash(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		kind := map[bool]string{true: cluster.Builtin, false: cluster.Apache}[z.Builtin()]
		z.Stop()
		home, ctx := filepath.Join(t.TempDir(), "new year"), t.Context()
		first := startServerOf(t, testbed.Binary(t), home, demoArgs("--zk", kind)...)
		presenter := first.presenter()
		sent, err := presenter.Create(ctx, api.Terms{Amount: "8", Shares: 2}, "")
		testbed.Need(t, err)
		rush := map[string]any{"terms": api.Terms{Amount: "8", Shares: 2}, "users": 3}
		testbed.Need(t, presenter.Call(ctx, http.MethodPost, "/gateway/rushes", rush, nil))

		folder := filepath.Join(home, "hongbao", "demo")
		intruder := startServerOf(t, testbed.Binary(t), home, demoArgs()...)
		if err := intruder.cmd.Wait(); err == nil ||
			!strings.Contains(intruder.read(intruder.log), "another hongbao keeps its data in "+folder) {
			t.Errorf("a second demo ended with %v:\n%s", err, intruder.read(intruder.log))
		}
		won, err := presenter.Claim(ctx, sent.ID, api.ClaimRequest{User: "u"})
		testbed.Need(t, errors.Join(err, first.cmd.Process.Kill()))
		_ = first.cmd.Wait()
		testbed.Eventually(t, "all that it started has gone", func() bool {
			left, _ := filepath.Glob(filepath.Join(first.tmp, "*"))
			return len(left) == 0
		})

		second := startServerOf(t, testbed.Binary(t), home, demoArgs()...)
		again, err := second.presenter().Claim(ctx, sent.ID, api.ClaimRequest{User: "u"})
		if err != nil || again.Claim != won.Claim || second.presenter().Token != presenter.Token {
			t.Errorf("won %+v, and after a restart %+v, %v", won, again, err)
		}
		list, err := second.presenter().Envelopes(ctx, "", 0)
		if printed := second.read(second.out); err != nil || len(list.Envelopes) != 1 ||
			!strings.Contains(printed, "are kept in "+folder) {
			t.Errorf("it has %+v, %v, and says:\n%s", list, err, printed)
		}
	})
}

func TestNoPasswordShowsInTheProcessListOrInAnError(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	d := startDemo(t, "--zk", "builtin", "--redis", "redis://:s3cret@127.0.0.1:1",
		"--postgres=postgres://me:s3cret@127.0.0.1:1/x?password=s3cret")
	d.presenter()
	processes := append(childrenOf(d.cmd.Process.Pid), d.cmd.Process.Pid)
	for _, pid := range processes {
		if line := d.read(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(line, "s3cret") ||
			len(processes) < 3 {
			t.Errorf("one of %d processes is %q", len(processes), line)
		}
	}
	for _, command := range []string{"demo", "loadgen", "lesson local", "token", "serve --listen 0",
		"verify 0199c82c-9a3e-7d41-b6f0-3c5d1e8a7b24"} {
		if run := startJudged(t, command+" --zk me:s3cret@127.0.0.1").exits(exitUsage,
			"no user or password"); strings.Contains(run.stderr.String(), "s3cret") {
			t.Errorf("%s said %s", command, &run.stderr)
		}
	}
}

func readAll(pattern string) (text string) {
	files, _ := filepath.Glob(pattern)
	for _, file := range files {
		content, _ := os.ReadFile(file)
		text += string(content)
	}
	return text
}

func childrenOf(pid int) (children []int) {
	for child := range strings.FieldsSeq(readAll(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		id, _ := strconv.Atoi(child)
		children = append(children, id)
	}
	return children
}

func TestDemoAndGatewayRefuseWithTheCure(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Need(t, err)
	defer taken.Close()
	for args, want := range map[string]string{
		"demo --listen 0 --temporary --data d":        "can't be used together",
		"demo --zk-heap 64MB":                         "--zk-heap: must be from 1GB",
		"demo --store-budget 400":                     "such as 400MB",
		"demo --listen 0.0.0.0:0":                     "add --share",
		"demo --listen :0":                            "add --share",
		"demo --listen " + taken.Addr().String():      "another port with --listen",
		"demo --replicas 0":                           "--replicas must be from 1",
		"demo --public-url party.example.com":         "must start with http",
		"gateway --zk 127.0.0.1 --public-url ftp://x": "must start with http",
		"gateway --listen 0 --zk http://127.0.0.1":    "is a URL",
	} {
		d := startServer(t, strings.Fields(args)...)
		if err := d.cmd.Wait(); err == nil || !strings.Contains(d.read(d.log), want) {
			t.Errorf("%s: %v, %q; want %q", args, err, d.read(d.log), want)
		}
	}
}

func TestOnlyASharedGatewayListensBeyondLoopback(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	for _, share := range []bool{false, true} {
		d := startServer(t, "demo", "--no-browser", "--listen", "0", "--replicas", "2", fmt.Sprint("--share=", share))
		var port int
		_, err := fmt.Sscanf(d.presenter().URL, "http://127.0.0.1:%d", &port)
		testbed.Need(t, err)
		all := listeners(d.cmd.Process.Pid)
		var want []string
		if share {
			want = []string{fmt.Sprintf("%04X", port)}
		}
		var exposed []string
		for _, address := range all {
			if host, port, _ := strings.Cut(address,
				":"); !slices.Contains([]string{"0100007F", "0000000000000000FFFF00000100007F"}, host) {
				exposed = append(exposed, port)
			}
		}
		if len(all) < 5 || !slices.Equal(exposed, want) { // the gateway, ZooKeeper, Redis and two replicas
			t.Errorf("with --share=%t it listens on %v", share, all)
		}
		d.interrupt()
	}
}

// listeners returns the addresses, in the kernel's hex, on which a process and its descendants listen.
func listeners(pid int) (addresses []string) {
	const listening = "0A"
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	var sockets []string
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		sockets = append(sockets, target)
	}
	for line := range strings.Lines(readAll("/proc/net/tcp*")) {
		if fields := strings.Fields(line); fields[3] == listening &&
			slices.Contains(sockets, "socket:["+fields[9]+"]") {
			addresses = append(addresses, fields[1])
		}
	}
	for _, child := range childrenOf(pid) {
		addresses = append(addresses, listeners(child)...)
	}
	return addresses
}

func TestGatewayWaitsForZooKeeperAndFollowsItsReplicas(t *testing.T) {
	t.Parallel()
	unused := func() *net.TCPAddr {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testbed.Need(t, err)
		defer listener.Close()
		return listener.Addr().(*net.TCPAddr)
	}
	zkAddr, guest := unused(), &api.Client{URL: "http://" + unused().String()}
	d := startServer(t, "gateway", "--zk", zkAddr.String(), "--listen", strings.TrimPrefix(guest.URL, "http://"),
		"--public-url", "http://party.test")
	testbed.Eventually(t, "it is alive", func() bool {
		return guest.Call(t.Context(), http.MethodGet, "/healthz", nil, nil) == nil
	})
	if _, err := guest.Ready(t.Context()); api.CodeOf(err) != api.Busy {
		t.Errorf("with no ZooKeeper, /readyz gives %v", err)
	}

	zk, err := locktest.Start(locktest.Options{Port: zkAddr.Port})
	testbed.Need(t, err)
	t.Cleanup(zk.Close)
	first := testbed.Replicas(t, cluster.ReplicaOptions{Count: 1, ZK: zk.Addr()})
	presenter := d.presenter()
	if presenter.URL != "http://party.test" {
		t.Errorf("the presenter's link is at %s", presenter.URL)
	}
	presenter.URL = guest.URL
	var sent api.Envelope
	testbed.Eventually(t, "the first replica is found", func() bool {
		sent, err = presenter.Create(t.Context(), api.Terms{Amount: "8", Shares: 2}, "key")
		return err == nil
	})

	testbed.Replicas(t, cluster.ReplicaOptions{Count: 1, ZK: zk.Addr(), NamePrefix: "later-"})
	testbed.Need(t, first.Kill(0))
	testbed.Eventually(t, "the later replica pays", func() bool {
		result, _ := guest.Claim(t.Context(), sent.ID, api.ClaimRequest{User: "u"})
		return strings.HasPrefix(result.Replica, "later-")
	})
	d.interrupt()
	if strings.Contains(d.read(d.log), presenter.Token) {
		t.Errorf("the log shows the token:\n%s", d.read(d.log))
	}
}
