// Package testbed gives tests real servers, each stopped when its test ends.
//
// A test that needs a program which is not installed is skipped with the reason,
// and fails instead when CI=true.
package testbed

import (
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"

	"hongbao/internal/cluster"
)

// waitLimit is long because it only passes in full when a test fails.
const waitLimit = 60 * time.Second

// Need ends the test unless err is nil. An error that wraps cluster.ErrNotInstalled
// or exec.ErrNotFound skips it, except under CI=true; any other fails it.
func Need(t testing.TB, err error) {
	t.Helper()
	if err == nil {
		return
	}
	missing := errors.Is(err, cluster.ErrNotInstalled) || errors.Is(err, exec.ErrNotFound)
	if missing && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	t.Fatal(err)
}

// ZooKeeper starts a ZooKeeper with the given options.
func ZooKeeper(t testing.TB, options cluster.ZooKeeperOptions) *cluster.ZooKeeper {
	t.Helper()
	z, err := cluster.StartZooKeeper(t.Context(), options)
	Need(t, err)
	t.Cleanup(z.Stop)
	return z
}

// Builtin starts the stand-in.
func Builtin(t testing.TB) *cluster.ZooKeeper {
	t.Helper()
	return ZooKeeper(t, cluster.ZooKeeperOptions{Kind: cluster.Builtin})
}

// Apache starts one Apache ZooKeeper server.
func Apache(t testing.TB) *cluster.ZooKeeper {
	t.Helper()
	return ZooKeeper(t, cluster.ZooKeeperOptions{Kind: cluster.Apache})
}

// Ensemble starts three members of Apache ZooKeeper.
func Ensemble(t testing.TB) *cluster.ZooKeeper {
	t.Helper()
	return ZooKeeper(t, cluster.ZooKeeperOptions{Kind: cluster.Apache, Members: 3})
}

// EachZooKeeper runs test as the subtests "builtin" and "apache", each on a new server.
func EachZooKeeper(t *testing.T, test func(*testing.T, *cluster.ZooKeeper)) {
	t.Helper()
	t.Run(cluster.Builtin, func(t *testing.T) { test(t, Builtin(t)) })
	t.Run(cluster.Apache, func(t *testing.T) { test(t, Apache(t)) })
}

// Redis starts a real redis-server.
func Redis(t testing.TB) *cluster.Redis {
	t.Helper()
	r, err := cluster.StartRedis(t.Context(), cluster.RedisOptions{Kind: cluster.Real})
	Need(t, err)
	t.Cleanup(r.Stop)
	return r
}

// Postgres starts a real PostgreSQL server.
func Postgres(t testing.TB) *cluster.Postgres {
	t.Helper()
	p, err := cluster.StartPostgres(t.Context())
	Need(t, err)
	t.Cleanup(p.Stop)
	return p
}

// Replicas starts replicas of Binary, unless the options name another program.
func Replicas(t testing.TB, options cluster.ReplicaOptions) *cluster.Replicas {
	t.Helper()
	if options.Binary == "" {
		options.Binary = Binary(t)
	}
	r, err := cluster.StartReplicas(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Stop)
	return r
}

// Eventually waits until cond holds, and fails the test if that takes a minute.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	deadline := time.Now().Add(waitLimit)
	for pause := time.Millisecond; !cond(); pause = min(2*pause, 20*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s in vain: %s", waitLimit, what)
		}
		time.Sleep(pause)
	}
}
