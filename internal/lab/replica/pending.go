package replica

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/gin-gonic/gin"

	"hongbao/envelope/store"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

// openClaims counts, for each envelope, the claim requests that have come in and are not yet answered.
type openClaims struct {
	mu   sync.Mutex
	byID map[string]int
}

// add returns the envelope's new count.
func (o *openClaims) add(id string, delta int) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byID[id] += delta; o.byID[id] == 0 {
		delete(o.byID, id)
	}
	return o.byID[id]
}

// claimedFrom returns the id of the envelope that a request claims from, if it does.
func claimedFrom(request *http.Request) (id string, ok bool) {
	rest, ok := strings.CutPrefix(request.URL.Path, "/api/envelopes/")
	if !ok || request.Method != http.MethodPost {
		return "", false
	}
	id, _, ok = strings.Cut(rest, "/claims")
	return id, ok
}

// pending reads the requests before the payer: a claim is the payer's before its request ends, so none slips between.
func (l *Lab) pending(_ context.Context, c *gin.Context) error {
	id, err := store.CleanID(c.Param("id"))
	if err != nil {
		return err
	}
	pending := l.claims.add(id, 0) > 0
	if p := l.findPayer(id); p != nil && p.teaching != nil {
		pending = pending || p.teaching.Working()
	}
	httpserve.WriteJSON(c.Writer, http.StatusOK, api.Pending{Pending: pending})
	return nil
}
