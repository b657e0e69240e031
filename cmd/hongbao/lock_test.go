//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
)

// A lockRun is "hongbao lock /job" at work on a shell script.
type lockRun struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdout *bufio.Reader
	stderr strings.Builder
}

func startLock(t *testing.T, z *cluster.ZooKeeper, args ...string) *lockRun {
	t.Helper()
	r := &lockRun{t: t}
	r.cmd = exec.CommandContext(t.Context(), testbed.Binary(t), append([]string{"lock"}, args...)...)
	r.cmd.Env = append(os.Environ(), "HONGBAO_ZK="+z.Addr())
	r.cmd.Stdin, r.cmd.Stderr = strings.NewReader("input\n"), &r.stderr
	stdout, err := r.cmd.StdoutPipe()
	testbed.Need(t, err)
	r.stdout = bufio.NewReader(stdout)
	testbed.Need(t, r.cmd.Start())
	return r
}

func (r *lockRun) line() string {
	r.t.Helper()
	line, err := r.stdout.ReadString('\n')
	testbed.Need(r.t, err)
	return strings.TrimSpace(line)
}

// ends waits for standard output to close, which takes the end of every process that has it.
func (r *lockRun) ends(status int, stdout, stderr string) {
	r.t.Helper()
	rest, _ := io.ReadAll(r.stdout)
	_ = r.cmd.Wait()
	if got := r.cmd.ProcessState.ExitCode(); got != status || string(rest) != stdout ||
		!strings.Contains(r.stderr.String(), stderr) {
		r.t.Errorf("%v: got %d, %q, %q; want %d, %q, %q", r.cmd.Args[1:], got, rest, &r.stderr, status, stdout, stderr)
	}
}

func lockWitness(t *testing.T, z *cluster.ZooKeeper) *lockclient.Client {
	client, err := lockclient.Dial(t.Context(), z.Addr(), lockclient.Options{Owner: "witness"})
	testbed.Need(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestLockPassesOnArgumentsStreamsAndStatus(t *testing.T) {
	t.Parallel()
	z := testbed.Builtin(t)
	script := `cat; printf '%s|' "$@" "$HONGBAO_ZK"; echo oops >&2; exit 42`
	startLock(t, z, "/job", "--", "sh", "-c", script, "sh", "a,b", "", "--try", "$HOME 红包", "--").
		ends(42, "input\na,b||--try|$HOME 红包|--||", "oops")
	startLock(t, z, "/job", "--try", "true").ends(0, "", "")
	startLock(t, z, "/job", "--try", "--", "sh", "-c", "kill -KILL $$").ends(137, "", "")
	startLock(t, z, "/job", "--try", "--", "sh", "-c", "sleep 600 &").ends(0, "", "")
	startLock(t, z, "/job", "--", "no-such-program").ends(127, "", "no-such-program")
	startLock(t, z, "/job", "--", os.DevNull).ends(126, "", os.DevNull)
	startLock(t, z, "job", "--", "true").ends(2, "", "such as /locks/report")
	startLock(t, z, "/job", "--timeout=-1s", "--", "true").ends(2, "", "--timeout")
	startLock(t, z, "/job").ends(2, "", "<command>")
}

func TestLockRunsCommandsInTurnWithRisingTokens(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		log := t.TempDir() + "/log"
		var runs []*lockRun
		for range 4 {
			runs = append(runs, startLock(t, z, "/job", "--", "sh", "-c",
				`echo $HONGBAO_FENCE >>"$0"; sleep 0.05; echo done >>"$0"`, log))
		}
		for _, r := range runs {
			r.ends(0, "", "")
		}
		text, err := os.ReadFile(log)
		testbed.Need(t, err)
		last, words := 0, strings.Fields(string(text))
		for i := range runs {
			token, _ := strconv.Atoi(words[2*i])
			if token <= last || words[2*i+1] != "done" {
				t.Fatalf("the commands wrote %v", words)
			}
			last = token
		}
	})
}

func TestLockGivesUpAndNamesTheHolder(t *testing.T) {
	t.Parallel()
	z := testbed.Builtin(t)
	witness := lockWitness(t, z)
	_, err := witness.Lock(t.Context(), "/job", lockclient.LockOptions{})
	testbed.Need(t, err)
	startLock(t, z, "/job", "--try", "--", "echo", "ran").ends(75, "", `"witness" holds it`)
	startLock(t, z, "/job", "--timeout", "50ms", "--", "echo", "ran").ends(75, "", "gave up on /job after 50ms")

	queued := func(want string) func() bool {
		return func() bool {
			queue, _ := witness.Queue(t.Context(), "/job")
			return len(queue) > 0 && queue[len(queue)-1].Owner == want
		}
	}
	waiter := startLock(t, z, "/job", "--owner", "nightly", "--session-timeout", "2m", "--", "echo", "ran")
	testbed.Eventually(t, "it waits", queued("nightly"))
	testbed.Need(t, waiter.cmd.Process.Signal(syscall.SIGINT))
	waiter.ends(130, "", "")
	testbed.Eventually(t, "it has left the queue", queued("witness"))
}

func TestLockStopsTheCommandWhenTheLockIsLost(t *testing.T) {
	t.Parallel()
	z := testbed.Builtin(t)
	witness := lockWitness(t, z)
	polite := startLock(t, z, "/job", "--", "sh", "-c",
		`trap 'echo stopping; exit 0' TERM; sleep 600 & echo ready; wait`)
	polite.line()
	holder, err := witness.Holder(t.Context(), "/job")
	testbed.Need(t, err)
	testbed.Need(t, witness.Write(t.Context(), lockclient.Delete("/job/"+holder.Node, lockclient.AnyVersion)))
	polite.ends(76, "stopping\n", "lost the lock /job")

	deaf := startLock(t, z, "/job", "--session-timeout", "3s", "--", "sh", "-c",
		`trap '' TERM; sleep 600 & echo ready; wait`)
	deaf.line()
	z.Stop()
	deaf.ends(76, "", "lost the lock /job")
}

func TestLockForwardsSignalsAndHoldsOnUntilTheCommandEnds(t *testing.T) {
	t.Parallel()
	z := testbed.Builtin(t)
	r := startLock(t, z, "/job", "--", "sh", "-c",
		`n=0; trap 'n=$((n+1)); echo $n' TERM; echo ready; while [ $n -lt 3 ]; do sleep 0.02; done; exit 9`)
	r.line()
	for i := range 3 {
		startLock(t, z, "/job", "--try", "--", "true").ends(75, "", "is taken")
		testbed.Need(t, r.cmd.Process.Signal(syscall.SIGTERM))
		if got := r.line(); got != fmt.Sprint(i+1) {
			t.Fatalf("after %d signals the command says %q", i+1, got)
		}
	}
	r.ends(9, "", "")
}

func TestLockTakesTheCommandWithItWhenKilled(t *testing.T) {
	t.Parallel()
	r := startLock(t, testbed.Builtin(t), "/job", "--", "sh", "-c", `trap '' TERM HUP; sleep 600 & echo ready; wait`)
	r.line()
	testbed.Need(t, r.cmd.Process.Kill())
	r.ends(-1, "", "")
}
