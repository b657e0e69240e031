package web

import (
	"bufio"
	"context"
	"encoding/csv"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"hongbao/envelope"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

// csvStretch is how many rows are read, and sent, under one pair of deadlines.
const csvStretch = 100_000

// csvColumns are the ledger's columns, in order. What a user typed must go through asText.
var csvColumns = []struct {
	name string
	cell func(*api.Claim) string
}{
	{"seq", func(c *api.Claim) string { return strconv.FormatInt(c.Seq, 10) }},
	{"user", func(c *api.Claim) string { return asText(c.User) }},
	{"name", func(c *api.Claim) string { return asText(c.Name) }},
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
	buffer := bufio.NewWriterSize(c.Writer, 64<<10)
	rows := csv.NewWriter(buffer)
	rows.UseCRLF = true
	// Without the byte order mark Excel reads the file in the system's code page, and garbles Chinese.
	_, _ = buffer.WriteString("\uFEFF") // the buffer keeps an error for the flush
	row := make([]string, len(csvColumns))
	for i, column := range csvColumns {
		row[i] = column.name
	}
	err = rows.Write(row)
	for after := int64(0); err == nil && after < statement.Fund.Claimed; after += csvStretch {
		err = writeStretch(history, c, rows, statement, after)
	}
	if err == nil {
		err = buffer.Flush()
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

// formulaStart matches where a spreadsheet could find a formula: at the start of a cell, or after a semicolon,
// which separates cells in much of Europe. It matches an apostrophe too, so that the mark can be undone.
var formulaStart = regexp.MustCompile(`(^|;)([\s\pZ\p{Cf}"]*[-=+@'＝＋－＠])`)

// asText puts an apostrophe before whatever a spreadsheet would run as a formula.
func asText(cell string) string {
	if cell == "" || cell[0] < utf8.RuneSelf && !strings.ContainsAny(cell[:1], `-=+@'"`) &&
		!strings.Contains(cell, ";") {
		return cell // the usual case, and far quicker than the pattern
	}
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}
