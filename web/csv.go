package web

import (
	"context"
	"encoding/csv"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"hongbao/envelope"
	"hongbao/web/api"
	"hongbao/web/httpserve"
	"hongbao/web/sheet"
)

// csvStretch is how many rows are read, and sent, under one pair of deadlines.
const csvStretch = 100_000

// csvColumns are the ledger's columns, in order. What a user typed must go through sheet.Text.
var csvColumns = []struct {
	name string
	cell func(*api.Claim) string
}{
	{"seq", func(c *api.Claim) string { return strconv.FormatInt(c.Seq, 10) }},
	{"user", func(c *api.Claim) string { return sheet.Text(c.User) }},
	{"name", func(c *api.Claim) string { return sheet.Text(c.Name) }},
	{"cents", func(c *api.Claim) string { return strconv.FormatInt(int64(c.Cents), 10) }},
	{"yuan", func(c *api.Claim) string { return c.Cents.String() }},
	{"replica", func(c *api.Claim) string { return c.Replica }},
	{"at", func(c *api.Claim) string { return c.At }},
}

func (s *server) ledgerCSV(ctx context.Context, c *gin.Context) error {
	done, err := acquire(ctx, s.downloads, 1)
	if err != nil {
		return err
	}
	defer done()
	var history context.Context // a file that has begun can't start again in the next
	var statement *envelope.Statement
	err = s.Store.Fresh(ctx, func(ctx context.Context) (err error) {
		if history, err = s.Store.Client().History(ctx); err == nil {
			statement, err = s.statement(ctx, c.Param("id"))
		}
		return err
	})
	if err != nil {
		return err
	}
	c.Header("Content-Type", "text/csv; charset=utf-8")
	c.Header("Content-Disposition", fmt.Sprintf(`attachment; filename="ledger-%s.csv"`, statement.Terms.ID))
	rows := sheet.NewWriter(c.Writer)
	row := make([]string, len(csvColumns))
	for i, column := range csvColumns {
		row[i] = column.name
	}
	err = rows.Write(row)
	for after := int64(0); err == nil && after < statement.Fund.Claimed; after += csvStretch {
		err = writeStretch(history, c, rows, statement, after)
	}
	if err == nil {
		rows.Flush()
		err = rows.Error()
	}
	if err != nil && c.Writer.Written() {
		s.Log.Warn().Err(err).Str("envelope", statement.Terms.ID).Msg("a ledger's download was cut short")
		panic(http.ErrAbortHandler) // breaks the connection, so that part of a ledger can't pass for the whole
	}
	if err != nil {
		c.Header("Content-Disposition", "")
	}
	return err
}

func writeStretch(
	history context.Context, c *gin.Context, rows *csv.Writer, statement *envelope.Statement, after int64,
) error {
	deadline := time.Now().Add(httpserve.WriteTimeout)
	if err := http.NewResponseController(c.Writer).SetWriteDeadline(deadline); err != nil {
		return err
	}
	ctx, cancel := context.WithDeadline(history, deadline)
	defer cancel()
	var formatter api.ClaimFormatter
	var shown api.Claim
	row := make([]string, len(csvColumns))
	for claim, err := range statement.Claims(ctx, after, csvStretch) {
		if err != nil {
			return err
		}
		shown = formatter.Claim(claim)
		for i, column := range csvColumns {
			row[i] = column.cell(&shown)
		}
		if err := rows.Write(row); err != nil {
			return err
		}
	}
	return nil
}
