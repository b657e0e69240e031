package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"hongbao/internal/minizk"
)

const (
	defaultTick       = 250 * time.Millisecond
	defaultMaxSession = 2 * time.Minute
)

// ZooKeeperOptions say which ZooKeeper to start.
type ZooKeeperOptions struct {
	// Kind is Auto (the default), Apache, Builtin, or the connect string of a running ZooKeeper.
	Kind string
	// DataDir keeps the data after Stop. The default is a temporary folder.
	DataDir string
	// Members is 1 (the default) or 3.
	Members int
	// Tick, if set, limits sessions to between 2 and 20 ticks. By default, any from
	// half a second to two minutes is granted as asked.
	Tick time.Duration
	// ExtraConfig has lines for zoo.cfg, such as "maxClientCnxns=60". They override ours.
	ExtraConfig []string
}

func (o ZooKeeperOptions) timing() (tick, maxSession time.Duration) {
	if o.Tick == 0 {
		return defaultTick, defaultMaxSession
	}
	return o.Tick, 20 * o.Tick
}

// beyondBuiltin says why the stand-in won't do, or is nil.
func (o ZooKeeperOptions) beyondBuiltin() error {
	switch {
	case o.DataDir != "":
		return fmt.Errorf("the built-in stand-in lives in memory, so it can't keep data in %s: use Apache ZooKeeper, or leave the folder out", o.DataDir)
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
	builtin    *minizk.Server
	family     *family
	members    []*Member
	dataLock   *os.File
}

// StartZooKeeper returns once the ZooKeeper that it starts serves clients. Given
// the address of a running one, it only asks for its name.
func StartZooKeeper(ctx context.Context, options ZooKeeperOptions) (*ZooKeeper, error) {
	if options.Members != 0 && options.Members != 1 && options.Members != 3 {
		return nil, fmt.Errorf("can't start a ZooKeeper of %d members: ask for 1 or 3", options.Members)
	}
	switch options.Kind {
	case Apache:
		return startApache(ctx, options)
	case Builtin:
		return startBuiltin(options)
	case Auto, "":
		z, missing := startApache(ctx, options)
		if !errors.Is(missing, ErrNotInstalled) {
			return z, missing
		}
		if err := options.beyondBuiltin(); err != nil {
			return nil, fmt.Errorf("%w; %w", err, missing)
		}
		return startBuiltin(options)
	}
	if options.DataDir != "" {
		return nil, fmt.Errorf("the ZooKeeper at %s keeps its own data, so %s would stay empty: leave the folder out", options.Kind, options.DataDir)
	}
	return &ZooKeeper{addr: options.Kind, name: nameOf(ctx, options.Kind)}, nil
}

func startBuiltin(options ZooKeeperOptions) (*ZooKeeper, error) {
	if err := options.beyondBuiltin(); err != nil {
		return nil, err
	}
	tick, maxSession := options.timing()
	server, err := minizk.Start(minizk.Options{Tick: tick, MaxSessionTimeout: maxSession})
	if err != nil {
		return nil, err
	}
	return &ZooKeeper{addr: server.Addr(), name: builtinName, builtin: server}, nil
}

func startApache(ctx context.Context, options ZooKeeperOptions) (*ZooKeeper, error) {
	install, err := findApache()
	if err != nil {
		return nil, err
	}
	z := &ZooKeeper{}
	if z.family, err = newFamily(familyOptions{dirPrefix: "hongbao-zookeeper-"}); err != nil {
		return nil, err
	}
	if err = z.configure(install, options); err == nil {
		err = z.Start(ctx)
	}
	if err != nil {
		z.Stop()
		return nil, err
	}
	var addrs []string
	for _, m := range z.members {
		addrs = append(addrs, m.Addr())
	}
	z.addr = strings.Join(addrs, ",")
	z.name = nameOf(ctx, z.addr)
	return z, nil
}

// Addr returns the connect string.
func (z *ZooKeeper) Addr() string { return z.addr }

// Name says what the server is, such as "Apache ZooKeeper 3.8.0".
func (z *ZooKeeper) Name() string { return z.name }

// Builtin reports whether this is the in-memory stand-in.
func (z *ZooKeeper) Builtin() bool { return z.name == builtinName }

// Owned reports whether we started it, and so can restart and stop it.
func (z *ZooKeeper) Owned() bool { return z.builtin != nil || z.family != nil }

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
	if z.builtin != nil {
		z.builtin.Close()
	}
	if z.family != nil {
		z.family.stop() // every write is already synced, so a kill loses nothing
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
