package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"hongbao/internal/cluster"
	"hongbao/lockclient"
)

// Statuses that few commands use themselves, and the shell's own.
const (
	exitLockTaken   = 75
	exitLockLost    = 76
	exitNotRunnable = 126
	exitNotFound    = 127
	exitInterrupted = 130
)

type lockCommand struct {
	Path    string   `arg:"" help:"The lock's node, such as /locks/report. It is created if need be."`
	Command []string `arg:"" help:"The command and its arguments, after --."`

	ZK             string        `name:"zk" required:"" placeholder:"HOST:PORT,..." help:"${store_zk}"`
	Timeout        time.Duration `placeholder:"TIME" help:"${lock_timeout}"`
	Try            bool          `help:"Give up at once if the lock is taken."`
	Owner          string        `placeholder:"NAME" help:"${lock_owner}"`
	SessionTimeout time.Duration `default:"10s" help:"${lock_session_timeout}"`
}

func (*lockCommand) Help() string {
	return `The command finds a fencing token in HONGBAO_FENCE: a number that is larger for each later holder. If
the lock is lost, the command and its children get SIGTERM, and soon after SIGKILL.

The exit status is the command's own, or 75 if the lock was taken, or 76 if it was lost.

Examples:

	hongbao lock /locks/report --zk 127.0.0.1 -- ./report.sh --daily
	hongbao lock /locks/backup --zk zk1,zk2,zk3 --try -- sh -c 'echo "my token is $HONGBAO_FENCE"'`
}

func (c *lockCommand) Validate() error {
	if c.Timeout < 0 || c.SessionTimeout <= 0 {
		return errors.New("--timeout and --session-timeout must be positive, such as 10s")
	}
	return nil
}

func (c *lockCommand) Run(ctx context.Context, log zerolog.Logger) error {
	if err := lockclient.CheckLockPath(c.Path); err != nil {
		return usageError(err)
	}
	if err := checkZK(c.ZK); err != nil {
		return err
	}
	// A misspelt command should not have to wait its turn to say so.
	if _, err := exec.LookPath(c.Command[0]); err != nil {
		return cannotStart(err)
	}
	client, err := lockclient.Dial(ctx, c.ZK, lockclient.Options{Owner: c.Owner, SessionTimeout: c.SessionTimeout})
	if err != nil {
		return err
	}
	defer client.Close()
	hold, err := c.acquire(ctx, client, log)
	if err != nil {
		return err
	}
	status, err := c.runHolding(hold, client.SessionTimeout())
	if err != nil {
		return err
	}
	// Close would free the lock too, but only an unlock outlasts a broken connection.
	unlocking, cancel := context.WithTimeout(context.Background(), client.SessionTimeout())
	defer cancel()
	if errors.Is(hold.Unlock(unlocking), lockclient.ErrLost) {
		return &exitError{
			exitLockLost, fmt.Errorf("lost the lock %s as %s ended, with status %d", c.Path, c.Command[0], status),
		}
	}
	return &exitError{status: status}
}

func (c *lockCommand) acquire(
	ctx context.Context, client *lockclient.Client, log zerolog.Logger,
) (*lockclient.Hold, error) {
	lock, limit := client.Lock, c.Timeout
	if c.Try {
		lock, limit = client.TryLock, client.SessionTimeout()
	}
	waiting := ctx
	if limit > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	announced := !isTerminal(os.Stderr) // a wait is no news to cron
	hold, err := lock(waiting, c.Path, lockclient.LockOptions{Observe: func(lockclient.Event) {
		if !announced {
			announced = true
			log.Info().Msgf("waiting for %s%s", c.Path, c.heldBy(waiting, client))
		}
	}})
	switch {
	case ctx.Err() != nil:
		return nil, &exitError{status: exitInterrupted}
	case errors.Is(err, lockclient.ErrLocked):
		return nil, &exitError{exitLockTaken, fmt.Errorf("%s is taken%s", c.Path, c.heldBy(ctx, client))}
	case errors.Is(err, context.DeadlineExceeded) && client.Connected():
		return nil, &exitError{
			exitLockTaken, fmt.Errorf("gave up on %s after %s%s", c.Path, limit, c.heldBy(ctx, client)),
		}
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("lost touch with ZooKeeper at %s while waiting for %s; check that it is running", c.ZK,
			c.Path)
	}
	return hold, err
}

// heldBy ends a message with the holder's name, if that is quick to learn.
func (c *lockCommand) heldBy(ctx context.Context, client *lockclient.Client) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if holder, _ := client.Holder(ctx, c.Path); holder != nil && !holder.Mine {
		return fmt.Sprintf("; %q holds it", holder.Owner)
	}
	return ""
}

// runHolding returns the command's status once nothing of it is left.
func (c *lockCommand) runHolding(hold *lockclient.Hold, sessionTimeout time.Duration) (int, error) {
	signals := make(chan os.Signal, 4)
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		if !signal.Ignored(s) { // as nohup arranges, for the command too
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	command, err := cluster.StartCommand(c.Command, fmt.Sprint("HONGBAO_FENCE=", hold.Token()))
	if err != nil {
		return 0, cannotStart(err)
	}
	defer command.Stop()
	for {
		select {
		case <-command.Exited():
			return command.Status(), nil
		case s := <-signals:
			command.Signal(s)
		case <-hold.Lost():
			command.Signal(syscall.SIGTERM)
			select {
			case <-command.Exited():
			case <-time.After(sessionTimeout / 5): // half of what a silent session has left
			}
			return 0, &exitError{exitLockLost, fmt.Errorf("lost the lock %s, so %s was stopped", c.Path, c.Command[0])}
		}
	}
}

func cannotStart(err error) error {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return &exitError{exitNotFound, err}
	}
	return &exitError{exitNotRunnable, err}
}
