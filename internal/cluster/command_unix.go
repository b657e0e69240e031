//go:build unix

package cluster

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

func (c *Command) signal(s syscall.Signal) { _ = syscall.Kill(-c.group.guard.anchor.Process.Pid, s) }

// lendTerminal puts cmd's process group in the foreground if ours is, so that it can read the keyboard.
func lendTerminal(cmd *exec.Cmd) (reclaim func()) {
	// Ctrl-Z would stop either us or the command, and leave the other running. It inherits this.
	signal.Ignore(syscall.SIGTSTP)
	stdin := int(os.Stdin.Fd())
	ours, _ := unix.Getpgid(0)
	if foreground, err := unix.IoctlGetInt(stdin, unix.TIOCGPGRP); err != nil || foreground != ours {
		return func() {}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Foreground: true, Ctty: stdin}
	return func() {
		signal.Ignore(syscall.SIGTTOU) // which is what asking from the background gets
		_ = unix.IoctlSetPointerInt(stdin, unix.TIOCSPGRP, ours)
	}
}
