package web

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"hongbao/envelope"
	"hongbao/web/api"
)

// listQuery reads a list's parameters: cursor, limit and any others that it names.
// A misspelt one is refused, or it would silently widen the list.
func listQuery(c *gin.Context, others ...string) (query url.Values, limit int, err error) {
	if query, err = url.ParseQuery(c.Request.URL.RawQuery); err != nil {
		return nil, 0, envelope.Invalid("query", "%.100v; percent-encode its values", err)
	}
	known := append([]string{"cursor", "limit"}, others...)
	for name, values := range query {
		if !slices.Contains(known, name) {
			return nil, 0, envelope.Invalid("query", "%.60q is not a parameter of this call; use %s", name,
				strings.Join(known, ", "))
		}
		if len(values) > 1 {
			return nil, 0, envelope.Invalid(name, "is given %d times; give it once", len(values))
		}
	}
	typed := strings.TrimSpace(query.Get("limit"))
	if typed == "" {
		return query, api.DefaultListRows, nil
	}
	if limit, err = strconv.Atoi(typed); err != nil || limit < 1 || limit > api.MaxListRows {
		return nil, 0, envelope.Invalid("limit", "must be a whole number from 1 to %d; follow next for more rows",
			api.MaxListRows)
	}
	return query, limit, nil
}

var errCursor = envelope.Invalid("cursor", "is not one of this list's; pass the last reply's next, or leave it out")

// parseClaimCursor reads a cursor into the ledger: the number of claims to skip.
func parseClaimCursor(cursor string) (int64, error) {
	if cursor = strings.TrimSpace(cursor); cursor == "" {
		return 0, nil
	}
	after, err := strconv.ParseUint(cursor, 10, 63)
	if err != nil {
		return 0, errCursor
	}
	return int64(after), nil
}
