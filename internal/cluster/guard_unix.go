//go:build unix

package cluster

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// A guard is two shells that wait on a pipe which only this process can write to,
// and which the kernel closes however this process ends. The anchor leads the
// process group that the children join; the sweeper stays outside, to kill that
// group and remove the folder. Linux's Pdeathsig would follow a thread rather than
// the process, leave the folder, and do nothing for macOS.
type guard struct {
	lifeline        *os.File
	anchor, sweeper *exec.Cmd
}

const (
	awaitParent = `trap '' HUP INT QUIT TERM TSTP; read -r _`
	sweep       = awaitParent + `
group=$1 dir=$2 quit_first=$3
if $quit_first && kill -s QUIT -- "-$group"; then sleep 1; fi
kill -s KILL -- "-$group"
[ -z "$dir" ] || rm -rf -- "$dir" || { sleep 1; rm -rf -- "$dir"; }`
)

func startGuard(dir string, quitFirst bool) (*guard, error) {
	readEnd, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = readEnd.Close() }()
	shell := func(script string, args ...string) (*exec.Cmd, error) {
		cmd := exec.Command("/bin/sh", append([]string{"-c", script, "guard"}, args...)...)
		cmd.Stdin = readEnd
		cmd.Env = []string{"PATH=" + os.Getenv("PATH") + ":/bin:/usr/bin"}
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		return cmd, cmd.Start()
	}
	g := &guard{lifeline: lifeline}
	if g.anchor, err = shell(awaitParent); err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	g.sweeper, err = shell(sweep, strconv.Itoa(g.anchor.Process.Pid), dir, strconv.FormatBool(quitFirst))
	if err != nil {
		_ = lifeline.Close()
		_ = g.anchor.Wait()
		return nil, err
	}
	return g, nil
}

// start puts the child in the group before it runs, so it is never unguarded. That
// also takes it out of reach of the terminal's Ctrl-C.
func (g *guard) start(cmd *exec.Cmd) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, g.anchor.Process.Pid
	return cmd.Start()
}

func (g *guard) killAll() { _ = syscall.Kill(-g.anchor.Process.Pid, syscall.SIGKILL) }

func (g *guard) close() {
	_ = g.anchor.Wait()
	_ = g.lifeline.Close()
	_ = g.sweeper.Wait()
}
