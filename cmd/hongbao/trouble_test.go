//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"hongbao/envelope"
	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
	"hongbao/web/api"
)

func javaChildOf(t *testing.T, parent int) (pid int) {
	testbed.Eventually(t, "ZooKeeper runs", func() bool {
		for _, pid = range childrenOf(parent) {
			if strings.Contains(readAll(fmt.Sprintf("/proc/%d/cmdline", pid)), "ZooKeeperServerMain") {
				return true
			}
		}
		return false
	})
	return pid
}

// fillDisk makes a process's writes to any file fail.
func fillDisk(t *testing.T, pid int) {
	testbed.Need(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4096, Max: 4096}, nil))
}

func TestADemoEndsWithTheLastWordsOfItsZooKeeper(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		z.Stop()
		d := startDemo(t, "--zk", map[bool]string{true: cluster.Builtin, false: cluster.Apache}[z.Builtin()])
		presenter, writer := d.presenter(), d.cmd.Process.Pid
		sent, err := presenter.Create(t.Context(), api.Terms{Amount: "1000", Shares: 1000}, "")
		testbed.Need(t, err)
		if !z.Builtin() {
			writer = javaChildOf(t, writer)
		}
		fillDisk(t, writer)
		for user := 0; err == nil && user < 1000; user++ {
			_, err = presenter.Claim(t.Context(), sent.ID, api.ClaimRequest{User: fmt.Sprint(user)})
		}
		_ = d.cmd.Wait()
		if log := d.read(d.log); d.cmd.ProcessState.ExitCode() != exitCannotRun ||
			!strings.Contains(strings.ToLower(log), "file too large") {
			t.Errorf("it ended with %v:\n%s", d.cmd.ProcessState, log)
		}
	})
}

func TestLoadgenEndsWhenItsZooKeeperDoes(t *testing.T) {
	t.Parallel()
	testbed.Apache(t).Stop()
	d := startServer(t, "loadgen", "--zk", "apache", "--replicas", "2", "--rate", "100")
	testbed.Eventually(t, "the load begins", func() bool { return strings.Contains(d.read(d.log), `"load"`) })
	testbed.Need(t, syscall.Kill(javaChildOf(t, d.cmd.Process.Pid), syscall.SIGKILL))
	_ = d.cmd.Wait()
	if log := d.read(d.log); d.cmd.ProcessState.ExitCode() != exitCannotRun ||
		!strings.Contains(log, "has exited (signal: killed)") {
		t.Errorf("it ended with %v:\n%s", d.cmd.ProcessState, log)
	}
}

func TestAChaosRunThatIsStoppedBeforeItsFaultsIsNoPass(t *testing.T) {
	t.Parallel()
	d := startServer(t, "loadgen", "--zk", "builtin", "--replicas", "2", "--chaos", "all", "--json")
	testbed.Eventually(t, "the load begins", func() bool { return strings.Contains(d.read(d.log), `"load"`) })
	testbed.Need(t, d.cmd.Process.Signal(syscall.SIGTERM))
	_ = d.cmd.Wait()
	report := d.read(d.out)
	if d.cmd.ProcessState.ExitCode() != exitCannotRun || !strings.Contains(report, `"verdict": "unknown"`) ||
		!strings.Contains(report, "stopped before") {
		t.Errorf("it ended with %v:\n%s", d.cmd.ProcessState, report)
	}
}

func TestTooFewOpenFilesAreRefusedWithTheNumberNeeded(t *testing.T) {
	t.Parallel()
	for args, says := range map[string]string{"loadgen -c 2000": "ulimit -n 2330",
		"loadgen --preset gala": "ulimit -n 956"} {
		command := exec.Command("sh", "-c", `ulimit -n 256 && exec "$0" `+args, testbed.Binary(t))
		if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != exitCannotRun ||
			!strings.Contains(string(output), says) {
			t.Errorf("%s ended with %v:\n%s", args, command.ProcessState, output)
		}
	}
}

func TestMoreReplicasThanAServerAdmitsAreNotWaitedFor(t *testing.T) {
	t.Parallel()
	z := testbed.ZooKeeper(t, cluster.ZooKeeperOptions{Kind: cluster.Apache, ExtraConfig: []string{"maxClientCnxns=4"}})
	d := startServer(t, "loadgen", "--replicas", "6", "--zk", z.Addr())
	// This waits less than the minute that a replica gives a server which is merely slow.
	testbed.Eventually(t, "it names the setting", func() bool {
		return strings.Contains(d.read(d.log), "maxClientCnxns")
	})
	if _ = d.cmd.Wait(); d.cmd.ProcessState.ExitCode() != exitCannotRun {
		t.Errorf("it ended with %v", d.cmd.ProcessState)
	}
}

// replaceData stops an Apache ZooKeeper, lets change at its data, and starts it again.
func replaceData(t *testing.T, z *cluster.ZooKeeper, change func() error) {
	z.Members()[0].Kill()
	testbed.Need(t, change())
	testbed.Need(t, z.Start(t.Context()))
}

func TestNothingIsAnsweredFromBeforeARestoreOrAWipe(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	data, backup := filepath.Join(dir, "version-2"), filepath.Join(t.TempDir(), "backup")
	z := testbed.ZooKeeper(t, cluster.ZooKeeperOptions{Kind: cluster.Apache, DataDir: dir})
	storedToken := func() string {
		return strings.TrimSpace(startJudged(t, "token --zk "+z.Addr()).exits(0).stdout.String())
	}
	serve := func() *api.Client {
		_, url := startServe(t, "--zk", z.Addr(), "--session-timeout", "2s")
		return &api.Client{URL: url, Token: storedToken()}
	}
	a := serve()
	sent, err := a.Create(ctx, api.Terms{Amount: "100", Shares: 10}, "")
	testbed.Need(t, err)
	claim := func(replica *api.Client, user string) (result api.Result) {
		testbed.Eventually(t, "an outcome", func() bool {
			result, err = replica.Claim(ctx, sent.ID, api.ClaimRequest{User: user})
			return err == nil
		})
		return result
	}
	const lost, other = "u1", "u163"
	if envelope.SlotOf(lost) != envelope.SlotOf(other) {
		t.Fatal("the two users must share a slot")
	}

	replaceData(t, z, func() error { return os.CopyFS(backup, os.DirFS(data)) })
	claim(a, lost)
	replaceData(t, z, func() error { return errors.Join(os.RemoveAll(data), os.Rename(backup, data)) })
	won := claim(serve(), other)
	if again := claim(a, other); again.Outcome != envelope.Repeat || again.Claim != won.Claim {
		t.Errorf("%+v was followed by %+v", won, again)
	}
	if gone := claim(a, lost); gone.Outcome != envelope.Won || gone.Seq != 2 {
		t.Errorf("a user whose claim is gone heard %+v", gone)
	}

	replaceData(t, z, func() error { return os.RemoveAll(data) })
	stale := *a
	a.Token = serve().Token
	testbed.Eventually(t, "the first replica takes the one token", func() bool {
		_, err := a.Create(ctx, api.Terms{Amount: "1", Shares: 1}, "")
		return err == nil
	})
	if _, err := stale.Replicas(ctx); api.CodeOf(err) != api.Unauthorized || storedToken() != a.Token {
		t.Errorf("the token from before the wipe gives %v", err)
	}
}
