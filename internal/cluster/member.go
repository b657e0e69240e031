package cluster

import (
	"context"
	"fmt"
	"os/exec"
	"sync"
	"sync/atomic"
)

// A Member is one Apache ZooKeeper process, alone or in an ensemble.
type Member struct {
	group   *processGroup
	name    string
	port    int
	died    func(error) // told if its process ends unasked
	command []string
	relays  []*relay // its ways to the other members
	cutOff  atomic.Bool

	mu      sync.Mutex
	process *process
}

// Addr returns the host and port where clients reach this member.
func (m *Member) Addr() string { return localAddr(m.port) }

// PID returns the id of its latest process.
func (m *Member) PID() int { return m.current().cmd.Process.Pid }

// Mode returns "leader", "follower" or "standalone", or "" while it is not serving.
func (m *Member) Mode(ctx context.Context) string {
	status, _ := ServerStatus(ctx, m.Addr())
	return status.Mode
}

// Start runs it on its old data and port, unless it is running. It does not wait,
// since a member can't serve without a quorum: see AwaitServing.
func (m *Member) Start() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.process != nil && m.process.alive() {
		return nil
	}
	cmd := exec.Command(m.command[0], m.command[1:]...)
	cmd.Dir = m.group.dir
	cmd.Env = []string{"LC_ALL=C.UTF-8"} // in the C locale, Java can open only ASCII paths
	p, err := m.group.start(m.name, cmd, nil)
	if err != nil {
		return err
	}
	m.process = p
	go func() {
		if <-p.exited; !p.killed.Load() {
			m.died(fmt.Errorf("%s has exited (%s)%s", m.name, p.cmd.ProcessState, p.log.lastLines()))
		}
	}()
	return nil
}

// AwaitServing waits until it takes clients.
func (m *Member) AwaitServing(ctx context.Context) error {
	return m.current().awaitReady(ctx, func(ctx context.Context) bool { return m.Mode(ctx) != "" })
}

// Kill ends it with SIGKILL, and returns once it is gone.
func (m *Member) Kill() { m.current().kill() }

// Pause freezes it with SIGSTOP. Windows can't.
func (m *Member) Pause() error { return m.current().pause() }

// Resume undoes Pause.
func (m *Member) Resume() error { return m.current().resume() }

// Cut silences its links to the other members. Clients can still reach it.
func (m *Member) Cut() { m.cutOff.Store(true) }

// Heal undoes Cut.
func (m *Member) Heal() { m.cutOff.Store(false) }

func (m *Member) current() *process {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.process
}
