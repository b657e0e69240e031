package web

import (
	"context"
	"strconv"

	"github.com/gin-gonic/gin"

	"hongbao/envelope"
	"hongbao/web/api"
)

func (s *server) listClaims(ctx context.Context, c *gin.Context) error {
	query, limit, err := listQuery(c, "user")
	if err != nil {
		return err
	}
	after, err := parseClaimCursor(query.Get("cursor"))
	if err != nil {
		return err
	}
	var user string
	if typed := query.Get("user"); typed != "" {
		if user, err = envelope.CleanUser(typed); err != nil {
			return err
		}
	}
	book, err := s.openFresh(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	var list api.ClaimList
	if user != "" {
		list, err = book.pageOfUser(ctx, user, after)
	} else {
		list, err = book.page(ctx, after, int64(limit))
	}
	if err != nil {
		return err
	}
	return reply(c, &list)
}

func (b *book) page(ctx context.Context, after, limit int64) (api.ClaimList, error) {
	left := max(0, b.fund.Claimed-after)
	list := api.ClaimList{Claims: make([]api.Claim, 0, min(limit, left))}
	var formatter api.ClaimFormatter
	for claim, err := range b.claims(ctx, after, limit) {
		if err != nil {
			return list, err
		}
		list.Claims = append(list.Claims, formatter.Claim(claim))
	}
	if left > limit {
		list.Next = strconv.FormatInt(after+limit, 10)
	}
	return list, nil
}

func (b *book) pageOfUser(ctx context.Context, user string, after int64) (api.ClaimList, error) {
	list := api.ClaimList{Claims: []api.Claim{}}
	claim, err := b.find(ctx, user)
	if claim != nil && claim.Seq > after {
		list.Claims = append(list.Claims, new(api.ClaimFormatter).Claim(claim))
	}
	return list, err
}
