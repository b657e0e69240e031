package cluster

import (
	"os"
	"os/exec"
	"syscall"
)

// A Command is a user's program, and all that it starts, on our standard streams.
type Command struct {
	group           *processGroup
	process         *process
	reclaimTerminal func()
}

// StartCommand runs args with env added to its environment. If standard input is
// our terminal, the command has it until Stop, and so gets Ctrl-C in our place.
func StartCommand(args []string, env ...string) (*Command, error) {
	f, err := newProcessGroup(groupOptions{})
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, env
	c := &Command{group: f, reclaimTerminal: lendTerminal(cmd)}
	if c.process, err = f.start(args[0], cmd, nil); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Signal sends a signal to the command and its children. On Windows every signal is Ctrl-Break.
func (c *Command) Signal(signal os.Signal) { c.signal(signal.(syscall.Signal)) }

// Exited is closed when the command itself has ended.
func (c *Command) Exited() <-chan struct{} { return c.process.exited }

// Status is the exit status as a shell reports it: 128 + n after signal n. Ask once it has exited.
func (c *Command) Status() int {
	status := c.process.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// Stop kills whatever is left of the command and its children.
func (c *Command) Stop() {
	c.group.stop()
	c.reclaimTerminal()
}
