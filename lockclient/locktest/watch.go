package locktest

const (
	eventCreated         = 1
	eventDeleted         = 2
	eventDataChanged     = 3
	eventChildrenChanged = 4

	eventXid       = -1
	stateConnected = 3
)

type event struct {
	kind int32
	path string
}

// A watch is on a node's children, or else on its existence and data. It belongs
// to a connection: a client that reconnects sets its watches again.
type watch struct {
	path     string
	children bool
}

func (s *Server) addWatch(c *conn, w watch) {
	addTo(s.watchers, w, c)
	c.watches[w] = struct{}{}
}

func (s *Server) removeWatch(c *conn, w watch) {
	removeFrom(s.watchers, w, c)
	delete(c.watches, w)
}

// fire tells each watcher once, and forgets it.
func (s *Server) fire(events []event) {
	for _, ev := range events {
		onData, onChildren := watch{ev.path, false}, watch{ev.path, true}
		if ev.kind != eventChildrenChanged {
			for c := range s.watchers[onData] {
				s.removeWatch(c, onData)
				if ev.kind == eventDeleted {
					s.removeWatch(c, onChildren)
				}
				c.notify(ev)
			}
		}
		if ev.kind == eventChildrenChanged || ev.kind == eventDeleted {
			for c := range s.watchers[onChildren] {
				s.removeWatch(c, onChildren)
				c.notify(ev)
			}
		}
	}
}

// restoreWatches takes the watches of a client that has reconnected, and fires at
// once those whose node changed after the last zxid that it saw.
func (s *Server) restoreWatches(c *conn, d *decoder) {
	seen := d.int64()
	onData, onExistence, onChildren := d.strings(), d.strings(), d.strings()
	if d.short {
		return
	}
	for _, path := range onData {
		switch n := s.tree.nodes[path]; {
		case n == nil:
			c.notify(event{eventDeleted, path})
		case n.mzxid > seen:
			c.notify(event{eventDataChanged, path})
		default:
			s.addWatch(c, watch{path, false})
		}
	}
	for _, path := range onExistence {
		if s.tree.nodes[path] != nil {
			c.notify(event{eventCreated, path})
		} else {
			s.addWatch(c, watch{path, false})
		}
	}
	for _, path := range onChildren {
		switch n := s.tree.nodes[path]; {
		case n == nil:
			c.notify(event{eventDeleted, path})
		case n.pzxid > seen:
			c.notify(event{eventChildrenChanged, path})
		default:
			s.addWatch(c, watch{path, true})
		}
	}
}
