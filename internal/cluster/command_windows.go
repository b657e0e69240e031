package cluster

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

func (c *Command) signal(syscall.Signal) {
	_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(c.process.cmd.Process.Pid))
}

// lendTerminal has nothing to do: any process of a console can read from it.
func lendTerminal(*exec.Cmd) (reclaim func()) { return func() {} }
