package web

import (
	"context"
	"net/http"

	"github.com/gin-gonic/gin"

	"hongbao/envelope"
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
	if !created && !stored.SameOffer(terms, request.Passphrase) {
		return api.NewProblem(api.Conflict,
			"Idempotency-Key: it has made an envelope with other terms; send the same terms, or a new key")
	}
	c.Header("Location", "/api/envelopes/"+stored.ID)
	if !created {
		book, err := s.openFresh(ctx, stored.ID)
		if err != nil {
			return err
		}
		return reply(c, book.view(true))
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

func (s *server) getEnvelope(ctx context.Context, c *gin.Context) (any, error) {
	book, err := s.openFresh(ctx, c.Param("id"))
	if err != nil {
		return nil, err
	}
	return book.view(s.mayReadClaims(c, book.terms) == nil), nil
}

func (s *server) deleteEnvelope(ctx context.Context, c *gin.Context) error {
	if err := s.Store.Delete(ctx, c.Param("id")); err != nil {
		return err
	}
	c.Status(http.StatusNoContent)
	return nil
}

func (s *server) lockQueue(ctx context.Context, c *gin.Context) (any, error) {
	book, err := s.openFresh(ctx, c.Param("id"))
	if err != nil {
		return nil, err
	}
	contenders, err := s.Store.Client().Queue(ctx, s.Store.LockPath(book.terms.ID))
	lock := api.LockQueue{Queue: make([]api.Contender, len(contenders))}
	for i, contender := range contenders {
		lock.Queue[i] = api.Contender{Node: contender.Node, Owner: contender.Owner}
	}
	return lock, err
}
