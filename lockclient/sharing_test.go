package lockclient_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
)

// A peer is another library's lock. It is told "lock", "try" or "unlock", and says whether that worked.
type peer func(order string) bool

func TestALockIsSharedWithOtherLibraries(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(s scene, server, lockPath string) peer{
		"Curator": curatorPeer, "Kazoo": kazooPeer, "zk.Lock": zkPeer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, sharedServer(t, cluster.Apache).Addr())
			server, prefix, _ := strings.Cut(s.address, "/")
			takeTurnsWith(s, start(s, server, "/"+prefix+path))
		})
	}
}

func takeTurnsWith(s scene, tell peer) {
	// They hold, and we wait. Their node declares no patience, so we never evict it.
	s.equal(tell("lock"), true)
	_, err := s.witness.TryLock(s.ctx, path, plain)
	s.is(err, lockclient.ErrLocked)
	ctx, cancel := context.WithTimeout(s.ctx, 3*patience)
	defer cancel()
	_, err = s.witness.Lock(ctx, path, impatient)
	s.is(err, context.DeadlineExceeded)
	ours := s.enqueue(s.ctx, s.witness, plain)
	s.equal(s.queue()[0].Mine, false)
	s.equal(tell("unlock"), true)
	hold := s.granted(ours)

	// We hold, and they wait, ahead of a later one of ours.
	s.equal(tell("try"), false)
	testbed.Eventually(s, "their try has left", func() bool { return len(s.queue()) == 1 })
	theirs := make(chan bool, 1)
	go func() { theirs <- tell("lock") }()
	testbed.Eventually(s, "they queue", func() bool { return len(s.queue()) == 2 })
	later := s.enqueue(s.ctx, s.witness, plain)
	select {
	case <-theirs:
		s.Fatal("they did not wait")
	case <-time.After(patience):
	}
	s.ok(hold.Unlock(s.ctx))
	s.equal(<-theirs, true)
	s.equal(len(later), 0)
	s.equal(tell("unlock"), true)
	s.granted(later)
}

func zkPeer(s scene, server, lockPath string) peer {
	lock := zk.NewLock(dialZK(s, server), lockPath, zk.WorldACL(zk.PermAll))
	return func(order string) bool {
		// It has no try.
		return order == "lock" && lock.Lock() == nil || order == "unlock" && lock.Unlock() == nil
	}
}

func kazooPeer(s scene, server, lockPath string) peer {
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.Command(python, "-c", "import kazoo").Run() == nil {
			return programPeer(s, python, "testdata/kazoo_lock.py", server, lockPath)
		}
	}
	testbed.Need(s, fmt.Errorf("python3-kazoo is %w", cluster.ErrNotInstalled))
	return nil
}

func curatorPeer(s scene, server, lockPath string) peer {
	java := javaArgs(s.T, "CuratorLock.java", "curator-recipes", "curator-framework", "curator-client", "guava")
	return programPeer(s, "java", append(java, server, lockPath)...)
}

// javaArgs run a source file in testdata against Debian's ZooKeeper and the named jars.
func javaArgs(t *testing.T, source string, jars ...string) []string {
	_, err := exec.LookPath("javac") // without which java can't run a source file
	testbed.Need(t, err)
	jars = append(jars, "zookeeper", "zookeeper-jute", "slf4j-api", "slf4j-nop")
	for i, name := range jars {
		jars[i] = "/usr/share/java/" + name + ".jar"
		if _, err := os.Stat(jars[i]); err != nil {
			testbed.Need(t, fmt.Errorf("%s is %w: apt-get install zookeeper libcurator-recipes-java", jars[i],
				cluster.ErrNotInstalled))
		}
	}
	return []string{"-XX:-UsePerfData", "-XX:TieredStopAtLevel=1", "-cp", strings.Join(jars, ":"), "testdata/" + source}
}

func programPeer(s scene, program string, args ...string) peer {
	cmd := exec.CommandContext(s.ctx, program, args...)
	cmd.Stderr = s.Output()
	orders, err := cmd.StdinPipe()
	s.ok(err)
	stdout, err := cmd.StdoutPipe()
	s.ok(err)
	s.ok(cmd.Start())
	s.Cleanup(func() { _ = cmd.Wait() }) // the end of the context kills it
	answers := bufio.NewScanner(stdout)
	return func(order string) bool {
		fmt.Fprintln(orders, order)
		return answers.Scan() && answers.Text() == "true"
	}
}

func TestForeignNodesQueueByTheirNumberWhateverTheyHold(t *testing.T) {
	onBoth(t, func(s scene) {
		s.ok(s.witness.EnsurePath(s.ctx, path+"/notes")) // no number, so no contender
		hold := s.lock(s.witness)
		server, prefix, _ := strings.Cut(s.address, "/")
		conn := dialZK(s, server)
		for _, node := range [][2]string{{"zzz", "\xff"}, {"", `{"v":2,"patience_ms":1}`}} {
			_, err := conn.Create("/"+prefix+path+"/"+node[0], []byte(node[1]), zk.FlagEphemeralSequential,
				zk.WorldACL(zk.PermAll))
			s.ok(err)
		}
		waiter := s.enqueue(s.ctx, s.client("last"), impatient)
		s.ok(hold.Unlock(s.ctx))
		s.equal(s.owners(), "\uFFFD {\"v\":2,\"patience_ms\":1} last")
		conn.Close()
		s.granted(waiter)
	})
}
