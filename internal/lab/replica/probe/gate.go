package probe

import "sync"

// A Gate holds up whoever passes while it is shut. Shuts nest: it opens when each
// has been undone. The zero value is open.
type Gate struct {
	mu     sync.Mutex
	shuts  int
	opened chan struct{} // nil while open
}

// Shut closes the gate until the returned function is called, which is safe to repeat.
func (g *Gate) Shut() (open func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shuts++; g.shuts == 1 {
		g.opened = make(chan struct{})
	}
	return sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.shuts--; g.shuts == 0 {
			close(g.opened)
			g.opened = nil
		}
	})
}

// Pass returns true once the gate is open, or false if giveUp, which may be nil, is closed first.
func (g *Gate) Pass(giveUp <-chan struct{}) bool {
	opened := g.whenOpen()
	if opened == nil {
		return true
	}
	select {
	case <-opened:
		return true
	case <-giveUp:
		return false
	}
}

// whenOpen returns nil if the gate is open, or else a channel that is closed when it opens.
func (g *Gate) whenOpen() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.opened
}
