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

	"hongbao/web/api"
	"hongbao/web/httpserve"
)

// csvStretch is how many rows are read, and sent, under one pair of deadlines.
const csvStretch = 100_000

func (s *server) ledgerCSV(ctx context.Context, c *gin.Context) error {
	done, err := acquire(ctx, s.downloads, 1)
	if err != nil {
		return err
	}
	defer done()
	history, err := s.Store.Client().History(ctx) // a file that has begun can't start again in the next
	if err != nil {
		return err
	}
	book, err := s.openFresh(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	c.Header("Content-Type", "text/csv; charset=utf-8")
	c.Header("Content-Disposition", fmt.Sprintf(`attachment; filename="ledger-%s.csv"`, book.terms.ID))
	buffer := bufio.NewWriterSize(c.Writer, 64<<10)
	rows := csv.NewWriter(buffer)
	rows.UseCRLF = true
	// Without the byte order mark Excel reads the file in the system's code page, and garbles Chinese.
	err = rows.Write([]string{"\uFEFFseq", "user", "name", "cents", "yuan", "replica", "at"})
	for after := int64(0); err == nil && after < book.fund.Claimed; after += csvStretch {
		err = writeStretch(history, c, rows, book, after)
	}
	if err == nil {
		err = buffer.Flush()
	}
	if err != nil && c.Writer.Written() {
		s.Log.Warn().Err(err).Str("envelope", book.terms.ID).Msg("a ledger's download was cut short")
		panic(http.ErrAbortHandler) // breaks the connection, so that part of a ledger can't pass for the whole
	}
	if err != nil {
		c.Header("Content-Disposition", "")
	}
	return err
}

func writeStretch(history context.Context, c *gin.Context, rows *csv.Writer, book *book, after int64) error {
	deadline := time.Now().Add(httpserve.WriteTimeout)
	if err := http.NewResponseController(c.Writer).SetWriteDeadline(deadline); err != nil {
		return err
	}
	ctx, cancel := context.WithDeadline(history, deadline)
	defer cancel()
	var formatter api.ClaimFormatter
	for claim, err := range book.claims(ctx, after, csvStretch) {
		if err != nil {
			return err
		}
		err = rows.Write([]string{
			strconv.FormatInt(claim.Seq, 10), asText(claim.User), asText(claim.Name),
			strconv.FormatInt(int64(claim.Cents), 10), claim.Cents.String(), claim.Replica, formatter.Claim(claim).At,
		})
		if err != nil {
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
	if cell == "" || cell[0] < utf8.RuneSelf && !strings.ContainsAny(cell[:1], `-=+@'"`) && !strings.Contains(cell, ";") {
		return cell // the usual case, and far quicker than the pattern
	}
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}
