package cluster

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

var errStopped = errors.New("it has been stopped")

// A family is some child processes and a temporary folder that end together: at
// stop, or when this process dies.
type family struct {
	dir   string // empty if there is none
	guard *guard

	mu      sync.Mutex
	running map[*process]struct{} // nil once stopped
}

type familyOptions struct {
	// dirPrefix names the temporary folder. Without it there is none.
	dirPrefix string
	// quitFirst asks for SIGQUIT and a moment before the kill.
	quitFirst bool
}

func newFamily(options familyOptions) (*family, error) {
	f := &family{running: map[*process]struct{}{}}
	var err error
	if options.dirPrefix != "" {
		if f.dir, err = os.MkdirTemp("", options.dirPrefix); err != nil {
			return nil, fmt.Errorf("make a temporary folder: %w", err)
		}
	}
	if f.guard, err = startGuard(f.dir, options.quitFirst); err != nil {
		return nil, errors.Join(fmt.Errorf("start the guard of child processes: %w", err), os.RemoveAll(f.dir))
	}
	return f, nil
}

// TempDir makes a folder that goes when remove is called or this process ends.
func TempDir(prefix string) (dir string, remove func(), err error) {
	f, err := newFamily(familyOptions{dirPrefix: prefix})
	if err != nil {
		return "", nil, err
	}
	return f.dir, f.stop, nil
}

// start runs cmd with our environment, less HONGBAO_*, plus cmd.Env. Output that
// cmd does not direct elsewhere goes to log, which may be nil.
func (f *family) start(name string, cmd *exec.Cmd, log io.Writer) (*process, error) {
	inherited := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(strings.ToUpper(setting), "HONGBAO_")
	})
	cmd.Env = append(inherited, cmd.Env...)
	p := &process{name: name, cmd: cmd, exited: make(chan struct{}), log: &tail{copyTo: log}}
	if cmd.Stderr == nil {
		cmd.Stderr = p.log
	}
	if cmd.Stdout == nil {
		cmd.Stdout = p.log
	}
	cmd.WaitDelay = time.Second // a grandchild may hold the pipes

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.running == nil {
		return nil, fmt.Errorf("start %s: %w", name, errStopped)
	}
	if err := f.guard.start(cmd); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	f.running[p] = struct{}{}
	go func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		close(p.exited)
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.running, p)
	}()
	return p, nil
}

// stop kills every process and removes the folder. It may be called again.
func (f *family) stop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.running == nil {
		return
	}
	f.guard.killAll()
	for p := range f.running {
		p.kill()
	}
	f.running = nil
	_ = os.RemoveAll(f.dir) // on Unix the guard tries again
	f.guard.close()
}
