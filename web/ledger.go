package web

import (
	"context"
	"strconv"

	"github.com/gin-gonic/gin"

	"hongbao/envelope"
	"hongbao/web/api"
)

func (s *server) listClaims(ctx context.Context, c *gin.Context) (any, error) {
	query, limit, err := listQuery(c, "user", "passphrase")
	if err != nil {
		return nil, err
	}
	after, err := parseClaimCursor(query.Get("cursor"))
	if err != nil {
		return nil, err
	}
	statement, err := s.statement(ctx, c.Param("id"))
	if err != nil {
		return nil, err
	}
	if query.Has("user") {
		user, err := statement.Terms.Spelling.User(query.Get("user"))
		if err != nil {
			return nil, err
		}
		return pageOfUser(ctx, statement, user, after)
	}
	if err := s.mayReadClaims(c, statement.Terms); err != nil {
		return nil, err
	}
	return pageOfClaims(ctx, statement, after, int64(limit))
}

// mayReadClaims keeps who got what from a guest who lacks the envelope's passphrase.
func (s *server) mayReadClaims(c *gin.Context, terms *envelope.Terms) error {
	if s.isOperator(c) {
		return nil
	}
	return checkPassphrase(terms, c.Query("passphrase"))
}

func pageOfClaims(ctx context.Context, statement *envelope.Statement, after, limit int64) (*api.ClaimList, error) {
	list := &api.ClaimList{Claims: make([]api.Claim, 0, min(limit, max(0, statement.Fund.Claimed-after)))}
	var formatter api.ClaimFormatter
	text := 0
	for claim, err := range statement.Claims(ctx, after, limit) {
		if err != nil {
			return nil, err
		}
		list.Claims = append(list.Claims, formatter.Claim(claim))
		if text += len(claim.User) + len(claim.Name); text > maxPageText {
			break
		}
	}
	if next := after + int64(len(list.Claims)); next < statement.Fund.Claimed {
		list.Next = strconv.FormatInt(next, 10)
	}
	return list, nil
}

func pageOfUser(ctx context.Context, statement *envelope.Statement, user string, after int64) (api.ClaimList, error) {
	list := api.ClaimList{Claims: []api.Claim{}}
	claim, err := statement.Find(ctx, user)
	if claim != nil && claim.Seq > after {
		list.Claims = append(list.Claims, new(api.ClaimFormatter).Claim(claim))
	}
	return list, err
}
