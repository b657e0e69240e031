package locktest

import "maps"

// A Backup is what a copy of ZooKeeper's data folder holds: the nodes and the sessions at one moment.
type Backup struct {
	tree     *tree
	sessions map[int64]*session
}

// Backup copies the server's state.
func (s *Server) Backup() Backup {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Backup{s.tree, s.sessions}.clone()
}

// Restore restarts the server on a backup. As on a real one, a session of that time can be resumed, unless
// its client has seen a later zxid. With newEpoch, as an ensemble's election brings, none has.
// The zero Backup wipes the server. Its disk is left as it is.
func (s *Server) Restore(backup Backup, newEpoch bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.restart()
	if backup.tree == nil {
		backup.tree = newTree(s.options.LikeKeeper)
	}
	backup = backup.clone()
	if newEpoch {
		backup.tree.zxid = s.tree.zxid + 1
	}
	s.tree, s.sessions = backup.tree, backup.sessions
	s.restart()
}

func (b Backup) clone() Backup {
	t := newTree(b.tree.likeKeeper)
	t.zxid = b.tree.zxid
	for path, n := range b.tree.nodes {
		copied := *n // its data never changes in place
		copied.children, t.nodes[path] = maps.Clone(n.children), &copied
		if n.owner != 0 {
			addTo(t.ephemerals, n.owner, path)
		}
	}
	sessions := map[int64]*session{}
	for id, sess := range b.sessions {
		sessions[id] = &session{id: id, password: sess.password, timeout: sess.timeout}
	}
	return Backup{t, sessions}
}
