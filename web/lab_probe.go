package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/envelope/teller"
	"hongbao/internal/lab/locks"
	"hongbao/internal/lab/replica/probe"
	"hongbao/lockclient"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

// attach is safe to repeat.
func (l *LabMode) attach(ctx context.Context, c *gin.Context) error {
	terms, err := l.Store.Terms(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	s := l.findStation(terms.ID)
	if s == nil {
		if l.countProbes() >= maxStationsWithProbes {
			return api.NewProblem(api.Busy, "the limit of %d probes in one replica is reached; let some lessons finish", maxStationsWithProbes)
		}
		if s, err = l.openProbed(ctx, terms); err != nil {
			return err
		}
		s.probe.Trace()
		s = l.install(s)
	}
	if s.session == nil {
		return api.NewProblem(api.Conflict, "this replica already pays the envelope; attach a probe before the first claim")
	}
	lease := locks.Lease
	if !terms.Teaching() {
		lease = teller.MinPatience
	}
	return reply(c, api.Probe{Replica: l.replica(), LeaseMillis: lease.Milliseconds(), SessionMillis: s.session.SessionTimeout().Milliseconds()})
}

func (l *LabMode) countProbes() (count int) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, s := range l.stations {
		if s.session != nil {
			count++
		}
	}
	return count
}

func (l *LabMode) probed(c *gin.Context) (*station, error) {
	id, err := store.CleanID(c.Param("id"))
	if err != nil {
		return nil, err
	}
	if s := l.findStation(id); s != nil && s.session != nil {
		return s, nil
	}
	return nil, api.NewProblem(api.NotFound, "this replica has no probe on envelope %s; attach one first, and again after a restart", id)
}

func (l *LabMode) detach(_ context.Context, c *gin.Context) error {
	s, err := l.probed(c)
	if err != nil {
		return err
	}
	l.remove(s)
	c.Status(http.StatusNoContent)
	return nil
}

func (l *LabMode) events(ctx context.Context, c *gin.Context) error {
	s, err := l.probed(c)
	if err != nil {
		return err
	}
	skip, err := parseClaimCursor(c.Query("cursor"))
	if err != nil {
		return err
	}
	var wait time.Duration
	if c.Query("wait") == "true" {
		wait = time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	return reply(c, api.EventList{Events: s.probe.Events(ctx, skip)})
}

func (l *LabMode) cue(ctx context.Context, c *gin.Context) error {
	s, err := l.probed(c)
	if err != nil {
		return err
	}
	var cue api.Cue
	if err := httpserve.ReadJSON(c.Request, &cue); err != nil {
		return err
	}
	switch cue.Do {
	case api.DoStop:
		if cue.Stop == nil {
			return envelope.Invalid("stop", `is required, such as {"at": "read"}`)
		}
		if err := s.probe.AddStop(*cue.Stop); err != nil {
			return envelope.Invalid("stop", "%v", err)
		}
	case api.DoResume:
		s.probe.Resume(cue.User)
	case api.DoCrash:
		s.probe.Crash()
		s.end()
	case api.DoFreeze:
		s.probe.Freeze()
	case api.DoCut:
		s.probe.Cut()
	case api.DoRestore:
		s.probe.Restore()
	case api.DoCreate, api.DoSet, api.DoWatch, api.DoList:
		if err := s.callZooKeeper(ctx, l.Store.EnvelopePath(s.terms.ID)+"/scratch", cue); err != nil {
			return err
		}
	default:
		return envelope.Invalid("do", "%.40q is unknown; use stop, resume, crash, freeze, cut, restore, create, set, watch or list", cue.Do)
	}
	c.Status(http.StatusNoContent)
	return nil
}

var scratchName = regexp.MustCompile(`^[\w-]{1,32}$`)

// callZooKeeper makes a cue's bare call under the scratch node, and records it as zkCli would name it.
func (s *station) callZooKeeper(ctx context.Context, scratch string, cue api.Cue) (err error) {
	if cue.Do != api.DoList && !scratchName.MatchString(cue.Node) {
		return envelope.Invalid("node", "must be 1 to 32 letters, digits, - or _")
	}
	node, event := scratch+"/"+cue.Node, probe.Event{Kind: probe.Call, Op: string(cue.Do) + " " + cue.Node, Result: "OK"}
	switch cue.Do {
	case api.DoCreate:
		create, flags := lockclient.Create(node, []byte{}), ""
		if cue.Ephemeral {
			create, flags = lockclient.CreateEphemeral(node, []byte{}), " -e"
		}
		if cue.Sequential {
			create, flags = create.Sequential(), flags+" -s"
		}
		event.Op = "create" + flags + " " + cue.Node
		_ = s.session.Write(ctx, lockclient.Create(scratch, []byte{})) // if it is not there after this, the next write says so
		err = s.session.Write(ctx, create)
	case api.DoSet:
		s.probe.Record(event) // first, or the watcher's news of it could come before it
		return refusal(s.session.Write(ctx, lockclient.Set(node, []byte(time.Now().String()), lockclient.AnyVersion)))
	case api.DoWatch:
		var fired <-chan struct{}
		if fired, err = s.session.Watch(ctx, node); err == nil {
			go func() {
				<-fired // at the latest when the session is closed
				s.probe.Record(probe.Event{Kind: probe.Woke})
			}()
		}
	default:
		var names []string
		if err = s.session.Barrier(ctx); err == nil {
			names, _, err = s.session.Children(ctx, scratch)
		}
		slices.Sort(names)
		event.Op, event.Result = "ls", fmt.Sprintf("[%s]", strings.Join(names, " "))
	}
	if err == nil {
		s.probe.Record(event)
	}
	return refusal(err)
}

// refusal turns ZooKeeper's no into a problem of the caller's.
func refusal(err error) error {
	if errors.Is(err, lockclient.ErrNoNode) || errors.Is(err, lockclient.ErrNodeExists) {
		return api.NewProblem(api.Conflict, "node: %v", err)
	}
	return err
}
