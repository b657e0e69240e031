package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/errgroup"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

func (s *server) createEnvelope(ctx context.Context, c *gin.Context) error {
	var request api.Terms
	if err := httpserve.ReadJSON(c.Request, &request); err != nil {
		return err
	}
	terms, err := request.Parse()
	if err != nil {
		return err
	}
	if err := s.checkPayable(&terms); err != nil {
		return err
	}
	stored, created, err := s.Store.Create(ctx, terms, c.GetHeader("Idempotency-Key"))
	if err != nil {
		return err
	}
	c.Header("Location", "/api/envelopes/"+stored.ID)
	if !created {
		return s.replyEnvelope(ctx, c, stored.ID)
	}
	httpserve.WriteJSON(c.Writer, http.StatusCreated, api.NewEnvelope(stored, new(envelope.NewFund(stored))))
	return nil
}

// checkPayable keeps whatever fails on purpose inside lab mode.
func (s *server) checkPayable(terms *envelope.Terms) error {
	switch {
	case s.Lab != nil:
		return s.Lab.CheckTerms(terms)
	case terms.Teaching():
		return envelope.Invalid("strategy", "%.40q needs a replica in lab mode; use %q, or start the replica with --lab", terms.Strategy, envelope.Batched)
	case terms.WorkMillis != 0:
		return envelope.Invalid("work_ms", "needs a replica in lab mode; leave it out, or start the replica with --lab")
	}
	return nil
}

func (s *server) getEnvelope(ctx context.Context, c *gin.Context) error {
	return s.replyEnvelope(ctx, c, c.Param("id"))
}

func (s *server) replyEnvelope(ctx context.Context, c *gin.Context, id string) error {
	book, err := s.openFresh(ctx, id)
	if err != nil {
		return err
	}
	return reply(c, book.view())
}

func (s *server) deleteEnvelope(ctx context.Context, c *gin.Context) error {
	if err := s.Store.Delete(ctx, c.Param("id")); err != nil {
		return err
	}
	c.Status(http.StatusNoContent)
	return nil
}

func (s *server) listEnvelopes(ctx context.Context, c *gin.Context) error {
	query, limit, err := listQuery(c)
	if err != nil {
		return err
	}
	operator := httpserve.IsOperator(c.Request, s.Token)
	if !operator && c.GetHeader("Authorization") != "" {
		return httpserve.Unauthorized() // a mistyped token must not look like a short list
	}
	cursor := strings.TrimSpace(query.Get("cursor"))
	if cursor != "" {
		if cursor, err = store.CleanID(cursor); err != nil {
			return errCursor
		}
	}
	if err := s.Store.Client().Barrier(ctx); err != nil {
		return err
	}
	ids, err := s.Store.IDs(ctx, !operator)
	if err != nil {
		return err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return cursor != "" && id >= cursor })
	var list api.EnvelopeList
	if len(ids) > limit {
		ids, list.Next = ids[:limit], ids[limit-1]
	}
	if list.Envelopes, err = s.views(ctx, ids); err != nil {
		return err
	}
	return reply(c, list)
}

// views reads envelopes side by side. It leaves out those that are being deleted,
// and logs those that are damaged, so that one can't hide the rest.
func (s *server) views(ctx context.Context, ids []string) ([]api.Envelope, error) {
	const readsInFlight = 32
	views := make([]api.Envelope, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsInFlight)
	for i, id := range ids {
		group.Go(func() error {
			book, err := s.open(ctx, id)
			switch {
			case err == nil:
				views[i] = book.view()
			case isDamaged(err):
				s.Log.Error().Err(err).Msg("an envelope was left out of a list")
			case !errors.Is(err, store.ErrNotFound):
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(views, func(view api.Envelope) bool { return view.ID == "" }), nil
}

func (s *server) lockQueue(ctx context.Context, c *gin.Context) error {
	book, err := s.openFresh(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	contenders, err := s.Store.Client().Queue(ctx, s.Store.LockPath(book.terms.ID))
	if err != nil {
		return err
	}
	lock := api.LockQueue{Queue: make([]api.Contender, len(contenders))}
	for i, contender := range contenders {
		lock.Queue[i] = api.Contender{Node: contender.Node, Owner: contender.Owner}
	}
	return reply(c, lock)
}
