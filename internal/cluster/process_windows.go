package cluster

import (
	"errors"
	"fmt"
	"syscall"
)

var errNoSignals = fmt.Errorf("this needs a signal that Windows lacks: %w", errors.ErrUnsupported)

func (p *process) pause() error     { return errNoSignals }
func (p *process) resume() error    { return errNoSignals }
func (p *process) terminate() error { return errNoSignals }
func (p *process) quit() error      { return errNoSignals }

func unprivileged(string) (*syscall.SysProcAttr, error) { return nil, nil }
