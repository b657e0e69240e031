package cluster_test

import (
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error that says %q", err, part)
		}
	}
}

func connect(t *testing.T, addr string) *zk.Conn {
	t.Helper()
	conn, _, err := zk.Connect(strings.Split(addr, ","), 20*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func create(t *testing.T, conn *zk.Conn, path string) {
	t.Helper()
	testbed.Eventually(t, "create "+path, func() bool {
		_, err := conn.Create(path, nil, 0, zk.WorldACL(zk.PermAll))
		return err == nil || errors.Is(err, zk.ErrNodeExists)
	})
}

func exists(t *testing.T, conn *zk.Conn, path string) (found bool) {
	t.Helper()
	testbed.Eventually(t, "an answer about "+path, func() bool {
		var err error
		found, _, err = conn.Exists(path)
		return err == nil
	})
	return found
}

func TestRestartKeepsTheDataAndTheAddress(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		create(t, connect(t, z.Addr()), "/kept")
		must(t, z.Restart(t.Context()))
		if !exists(t, connect(t, z.Addr()), "/kept") {
			t.Error("the node is gone")
		}
	})
}

func TestARunningZooKeeperIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		guest := testbed.ZooKeeper(t, cluster.ZooKeeperOptions{Kind: z.Addr() + "/prefix"})
		if guest.Owned() || !z.Owned() || guest.Name() != z.Name() ||
			z.Builtin() == strings.HasPrefix(z.Name(), "Apache ZooKeeper 3.") {
			t.Errorf("%q (owned: %v) seen from outside is %q (owned: %v)", z.Name(), z.Owned(), guest.Name(),
				guest.Owned())
		}
		wantError(t, guest.Restart(t.Context()), "did not start it")
		guest.Stop()
		create(t, connect(t, z.Addr()), "/alive")
	})
}

func TestDataDirOutlivesTheServerAndAdmitsOnlyOneOfItsKind(t *testing.T) {
	t.Parallel()
	for kind, other := range map[string]string{cluster.Apache: cluster.Builtin, cluster.Builtin: cluster.Apache} {
		t.Run(kind, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "my data #1")
			first := testbed.ZooKeeper(t, cluster.ZooKeeperOptions{Kind: kind, DataDir: dir})
			conn := connect(t, first.Addr())
			create(t, conn, "/kept")
			create(t, conn, "/deleted")
			must(t, conn.Delete("/deleted", -1))
			before, err := conn.Set("/kept", []byte("data"), -1)
			must(t, err)
			_, err = cluster.StartZooKeeper(t.Context(), cluster.ZooKeeperOptions{DataDir: dir})
			wantError(t, err, "another hongbao", dir)
			first.Stop()

			_, err = cluster.StartZooKeeper(t.Context(), cluster.ZooKeeperOptions{Kind: other, DataDir: dir})
			wantError(t, err, "was written with --zk "+kind, dir)
			second := testbed.ZooKeeper(t, cluster.ZooKeeperOptions{DataDir: dir})
			conn = connect(t, second.Addr())
			if exists(t, conn, "/deleted") || second.Name() != first.Name() {
				t.Errorf("%s has a node that %s deleted", second.Name(), first.Name())
			}
			data, kept, err := conn.Get("/kept")
			must(t, err)
			later, err := conn.Set("/kept", nil, kept.Version)
			if string(data) != "data" || *kept != *before || err != nil || later.Mzxid <= before.Mzxid {
				t.Errorf("%+v came back as %q, %+v, and then was %+v, %v", before, data, kept, later, err)
			}
		})
	}
}

func TestDataDirMayHaveAChineseName(t *testing.T) {
	t.Setenv("LC_ALL", "C")
	options := cluster.ZooKeeperOptions{Kind: cluster.Apache, DataDir: filepath.Join(t.TempDir(), "红包")}
	create(t, connect(t, testbed.ZooKeeper(t, options).Addr()), "/kept")
	if _, err := os.Stat(filepath.Join(options.DataDir, "version-2")); err != nil {
		t.Errorf("the data is not in the folder: %v", err)
	}
}

func TestImpossibleOptionsAreRefusedWithTheReason(t *testing.T) {
	for reason, options := range map[string]cluster.ZooKeeperOptions{
		"is one server":      {Kind: cluster.Builtin, Members: 3},
		"reads no zoo.cfg":   {Kind: cluster.Builtin, ExtraConfig: []string{"a=b"}},
		"ask for 1 or 3":     {Members: 2},
		"keeps its own data": {Kind: "127.0.0.1:1", DataDir: "data"},
	} {
		_, err := cluster.StartZooKeeper(t.Context(), options)
		wantError(t, err, reason)
	}
}

func TestWithNothingInstalledAutoMeansTheStandIns(t *testing.T) {
	for _, name := range []string{"PATH", "JAVA_HOME", "ZOOKEEPER_HOME"} {
		t.Setenv(name, "")
	}
	if z := testbed.ZooKeeper(t, cluster.ZooKeeperOptions{}); !z.Builtin() {
		t.Errorf("started %s", z.Name())
	}
	apaches := t.TempDir()
	must(t, os.Mkdir(filepath.Join(apaches, "version-2"), 0o700))
	_, err := cluster.StartZooKeeper(t.Context(), cluster.ZooKeeperOptions{DataDir: apaches})
	wantError(t, err, "was written by Apache ZooKeeper", "not installed")
	if _, err = cluster.StartZooKeeper(t.Context(), cluster.ZooKeeperOptions{Kind: cluster.Apache}); !errors.Is(err,
		cluster.ErrNotInstalled) {
		t.Errorf("Apache ZooKeeper: %v", err)
	}
	if _, err = cluster.StartRedis(t.Context(), cluster.RedisOptions{Durable: true}); !errors.Is(err,
		cluster.ErrNotInstalled) {
		t.Errorf("a durable Redis: %v", err)
	}
	r, err := cluster.StartRedis(t.Context(), cluster.RedisOptions{})
	must(t, err)
	defer r.Stop()
	checkKeysExpire(t, r)
}

func TestZooKeeperHomeIsUsedOrBlamed(t *testing.T) {
	home := t.TempDir()
	t.Setenv("ZOOKEEPER_HOME", home)
	_, err := cluster.StartZooKeeper(t.Context(), cluster.ZooKeeperOptions{})
	wantError(t, err, "ZOOKEEPER_HOME", home)

	_, err = exec.LookPath("java")
	testbed.Need(t, err)
	jar, err := os.ReadFile("/usr/share/java/zookeeper.jar")
	if err != nil {
		testbed.Need(t, errors.Join(cluster.ErrNotInstalled, err))
	}
	must(t, os.Mkdir(filepath.Join(home, "lib"), 0o700))
	must(t, os.WriteFile(filepath.Join(home, "lib", "zookeeper-3.jar"), []byte("damaged"), 0o600))
	_, err = cluster.StartZooKeeper(t.Context(), cluster.ZooKeeperOptions{})
	wantError(t, err, "failed to start", "ZooKeeperServerMain")

	must(t, os.WriteFile(filepath.Join(home, "lib", "zookeeper-3.jar"), jar, 0o600))
	create(t, connect(t, testbed.Apache(t).Addr()), "/alive")
}

func TestAnEnsembleOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	z := testbed.Ensemble(t)
	deposed, err := z.Leader(t.Context())
	must(t, err)
	stale := connect(t, deposed.Addr())
	create(t, stale, "/before")

	deposed.Cut()
	if !exists(t, stale, "/before") {
		t.Fatal("the member that is cut off does not serve its clients")
	}
	// A write that only it has seen would win it any election that it could reach.
	go func() { _, _ = stale.Set("/before", nil, -1) }()
	leader, err := z.Leader(t.Context())
	must(t, err)
	create(t, connect(t, leader.Addr()), "/during")
	testbed.Eventually(t, "the old leader steps down", func() bool { return deposed.Mode(t.Context()) == "" })

	deposed.Heal()
	must(t, deposed.AwaitServing(t.Context()))
	leader.Kill()
	create(t, connect(t, deposed.Addr()), "/after")
	must(t, z.Start(t.Context()))
	if conn := connect(t, leader.Addr()); !exists(t, conn, "/during") || !exists(t, conn, "/after") {
		t.Error("the restarted member lacks a node")
	}
}

func checkKeysExpire(t *testing.T, r *cluster.Redis) {
	t.Helper()
	client := redis.NewClient(&redis.Options{Addr: r.Addr()})
	defer func() { _ = client.Close() }()
	must(t, client.Set(t.Context(), "brief", 1, 50*time.Millisecond).Err())
	must(t, client.Set(t.Context(), "lasting", 1, time.Hour).Err())
	testbed.Eventually(t, "the key expires", func() bool {
		return errors.Is(client.Get(t.Context(), "brief").Err(), redis.Nil)
	})
	must(t, client.Get(t.Context(), "lasting").Err())
}

func TestADurableRedisSyncsEachWrite(t *testing.T) {
	t.Parallel()
	r, err := cluster.StartRedis(t.Context(), cluster.RedisOptions{Kind: cluster.Real, Durable: true})
	testbed.Need(t, err)
	defer r.Stop()
	checkKeysExpire(t, r)
	client := redis.NewClient(&redis.Options{Addr: r.Addr()})
	defer func() { _ = client.Close() }()
	if config := client.ConfigGet(t.Context(), "append*").Val(); config["appendonly"] != "yes" ||
		config["appendfsync"] != "always" {
		t.Errorf("%s runs with %v", r.Name(), config)
	}
}

func TestPostgresAdmitsOnlyThoseWithItsURL(t *testing.T) {
	t.Parallel()
	config, err := pgx.ParseConfig(testbed.Postgres(t).URL())
	must(t, err)
	conn, err := pgx.ConnectConfig(t.Context(), config)
	must(t, err)
	_, err = conn.Exec(t.Context(), "create table fund (cents bigint)")
	must(t, errors.Join(err, conn.Close(t.Context())))

	config.Password = "wrong"
	_, err = pgx.ConnectConfig(t.Context(), config)
	wantError(t, err, "password authentication failed")
}
