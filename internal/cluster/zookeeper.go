package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hongbao/lockclient/locktest"
)

const (
	defaultTick       = 250 * time.Millisecond
	defaultMaxSession = 2 * time.Minute

	// DefaultHeap is also the least that is safe, whatever the budget: see [ZooKeeper.Budget].
	DefaultHeap = 1 << 30
)

// ZooKeeperOptions say which ZooKeeper to start.
type ZooKeeperOptions struct {
	// Kind is Auto (the default), Apache, Builtin, or the connect string of a running ZooKeeper.
	Kind string
	// DataDir keeps the data after Stop. With Auto, the ZooKeeper that wrote it is started again.
	DataDir string
	// HeapBytes is the heap of Apache ZooKeeper. The default is DefaultHeap.
	HeapBytes int64
	// Members is 1 (the default) or 3.
	Members int
	// Tick, if set, limits sessions to between 2 and 20 ticks. By default, any from
	// half a second to two minutes is granted as asked.
	Tick time.Duration
	// ExtraConfig has lines for zoo.cfg, such as "maxClientCnxns=60". They override ours.
	ExtraConfig []string
	// JavaFlags are for the settings that zoo.cfg can't make, such as "-Djute.maxbuffer=131072".
	JavaFlags []string
}

func (o ZooKeeperOptions) timing() (tick, maxSession time.Duration) {
	if o.Tick == 0 {
		return defaultTick, defaultMaxSession
	}
	return o.Tick, 20 * o.Tick
}

func (o ZooKeeperOptions) heap() int64 { return cmp.Or(o.HeapBytes, DefaultHeap) }

// beyondBuiltin says why the stand-in won't do, or is nil.
func (o ZooKeeperOptions) beyondBuiltin() error {
	switch {
	case o.Members > 1:
		return errors.New("the built-in stand-in is one server: an ensemble needs Apache ZooKeeper")
	case len(o.ExtraConfig) > 0:
		return errors.New("the built-in stand-in reads no zoo.cfg: extra settings need Apache ZooKeeper")
	}
	return nil
}

// ZooKeeper is a server or an ensemble, ours or someone else's.
type ZooKeeper struct {
	addr, name string
	heapBytes  int64
	builtin    *locktest.Server
	disk       *boltDisk
	group      *processGroup
	members    []*Member
	dataLock   *os.File

	life context.Context
	die  context.CancelCauseFunc
}

// IsAddress reports whether a kind of ZooKeeper names one that runs, and not one to start.
func IsAddress(kind string) bool { return !slices.Contains([]string{"", Auto, Apache, Builtin}, kind) }

// StartZooKeeper returns once the ZooKeeper that it starts serves clients. Given
// the address of a running one, it only asks for its name.
func StartZooKeeper(ctx context.Context, options ZooKeeperOptions) (*ZooKeeper, error) {
	z := &ZooKeeper{heapBytes: options.heap()}
	z.life, z.die = context.WithCancelCause(context.Background())
	if err := z.start(ctx, options); err != nil {
		z.Stop()
		return nil, err
	}
	return z, nil
}

func (z *ZooKeeper) start(ctx context.Context, options ZooKeeperOptions) (err error) {
	kind, dir := cmp.Or(options.Kind, Auto), options.DataDir
	switch {
	case options.Members != 0 && options.Members != 1 && options.Members != 3:
		return fmt.Errorf("can't start a ZooKeeper of %d members: ask for 1 or 3", options.Members)
	case IsAddress(kind) && dir != "":
		return fmt.Errorf("the ZooKeeper at %s keeps its own data, so %s would stay empty: leave the folder out", kind,
			dir)
	case IsAddress(kind):
		z.addr = kind
		z.name, err = nameOf(ctx, kind)
		return err
	case dir != "":
		if z.dataLock, err = claimDataDir(dir); err != nil {
			return err
		}
		if kind, err = kindFor(dir, kind); err != nil {
			return err
		}
	}
	if kind == Builtin {
		return z.startBuiltin(options)
	}
	install, err := findApache()
	switch {
	case err == nil:
		return z.startApache(ctx, install, options)
	case kind == Auto && errors.Is(err, ErrNotInstalled) && options.beyondBuiltin() == nil:
		return z.startBuiltin(options)
	case kind != options.Kind && kind == Apache:
		return fmt.Errorf("%s was written by Apache ZooKeeper, and %w; or choose another folder with --data", dir, err)
	}
	return err
}

func (z *ZooKeeper) startBuiltin(options ZooKeeperOptions) (err error) {
	if err := options.beyondBuiltin(); err != nil {
		return err
	}
	tick, maxSession := options.timing()
	settings := locktest.Options{Tick: tick, MaxSessionTimeout: maxSession}
	if options.DataDir != "" {
		if z.disk, err = openBoltDisk(filepath.Join(options.DataDir, builtinData), z.die); err != nil {
			return err
		}
		settings.Disk = z.disk
	}
	if z.builtin, err = locktest.Start(settings); err == nil {
		z.addr, z.name = z.builtin.Addr(), builtinName
	}
	return err
}

func (z *ZooKeeper) startApache(ctx context.Context, install apacheInstall, options ZooKeeperOptions) (err error) {
	if z.group, err = newProcessGroup(groupOptions{dirPrefix: "hongbao-zookeeper-"}); err != nil {
		return err
	}
	if err := z.configure(install, options); err != nil {
		return err
	}
	if err := z.Start(ctx); err != nil {
		return err
	}
	var addrs []string
	for _, m := range z.members {
		addrs = append(addrs, m.Addr())
	}
	z.addr = strings.Join(addrs, ",")
	z.name, err = nameOf(ctx, z.addr)
	return err
}

// Life returns a context that ends when a ZooKeeper of ours does. If nobody asked it to, the cause has its last words.
func (z *ZooKeeper) Life() context.Context { return z.life }

// Budget is how many bytes of envelopes fit the heap of a ZooKeeper of ours. Beside the nodes, it keeps
// its last 500 writes, twice over, and needs room to collect garbage and to write a snapshot.
func (z *ZooKeeper) Budget() int64 {
	const recentWrites = 450 << 20
	return (z.heapBytes - recentWrites) * 2 / 3
}

// Addr returns the connect string.
func (z *ZooKeeper) Addr() string { return z.addr }

// Name says what the server is, such as "Apache ZooKeeper 3.8.0".
func (z *ZooKeeper) Name() string { return z.name }

// Builtin reports whether this is the stand-in.
func (z *ZooKeeper) Builtin() bool { return z.name == builtinName }

// Owned reports whether we started it, and so can restart and stop it.
func (z *ZooKeeper) Owned() bool { return z.builtin != nil || z.group != nil }

// Members returns the Apache ZooKeeper processes that we started.
func (z *ZooKeeper) Members() []*Member { return z.members }

// Start starts each member that is down, on its old data, and waits until all serve.
func (z *ZooKeeper) Start(ctx context.Context) error {
	for _, m := range z.members {
		if err := m.Start(); err != nil {
			return err
		}
	}
	for _, m := range z.members {
		if err := m.AwaitServing(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Restart kills every member without warning and starts it again on the same data
// and port. The stand-in drops every connection and keeps its data.
func (z *ZooKeeper) Restart(ctx context.Context) error {
	if !z.Owned() {
		return fmt.Errorf("can't restart the ZooKeeper at %s: we did not start it", z.addr)
	}
	if z.builtin != nil {
		z.builtin.Restart()
	}
	for _, m := range z.members {
		m.Kill()
	}
	return z.Start(ctx)
}

// Leader waits until a member that is not cut off says that it leads. A lone server leads.
func (z *ZooKeeper) Leader(ctx context.Context) (*Member, error) {
	if len(z.members) == 0 {
		return nil, errors.New("only an Apache ZooKeeper that we started has members")
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		for _, m := range z.members {
			if m.cutOff.Load() {
				continue
			}
			if mode := m.Mode(ctx); mode == "leader" || mode == "standalone" {
				return m, nil
			}
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for ZooKeeper to elect a leader: %w", ctx.Err())
		}
	}
}

// Stop ends what we started, and removes its data unless DataDir was given. It may be called again.
func (z *ZooKeeper) Stop() {
	z.die(nil)
	if z.builtin != nil {
		z.builtin.Close()
	}
	if z.disk != nil {
		_ = z.disk.db.Close() // every write is already synced
	}
	if z.group != nil {
		z.group.stop() // every write is already synced, so a kill loses nothing
	}
	for _, m := range z.members {
		for _, r := range m.relays {
			r.close()
		}
	}
	if z.dataLock != nil {
		_ = z.dataLock.Close()
	}
}
