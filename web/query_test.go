package web

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"

	"hongbao/envelope/store"
)

// FuzzCursors covers both kinds: a count of claims, and an envelope's id, which goes into a path.
func FuzzCursors(f *testing.F) {
	for _, cursor := range []string{"", "0", " 100 ", "-1", "9223372036854775808", "0x10", "../token",
		uuid.Max.String(), uuid.Nil.URN()} {
		f.Add(cursor)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		after, err := parseClaimCursor(cursor)
		if err == nil &&
			(after < 0 || strings.TrimLeft(strconv.FormatInt(after, 10),
				"0") != strings.TrimLeft(strings.TrimSpace(cursor), "0")) {
			t.Errorf("%q skips %d claims", cursor, after)
		}
		if id, err := store.CleanID(cursor); err == nil &&
			(len(id) != 36 || strings.Trim(id, "0123456789abcdef-") != "") {
			t.Errorf("%q is the id %q", cursor, id)
		}
	})
}
