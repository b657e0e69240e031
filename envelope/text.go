package envelope

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/text/unicode/norm"
)

// Limits on typed text.
const (
	MaxUserBytes       = 64
	MaxNameChars       = 32
	MaxGreetingChars   = 100
	MaxPassphraseChars = 100

	// maxBytesPerChar fits the longest emoji. A character can have any number of accents.
	maxBytesPerChar = 36
)

// A FieldError says which field of a request is wrong, and how to mend it.
type FieldError struct {
	Field   string
	Problem string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

// Invalid returns a [FieldError] with a formatted problem.
func Invalid(field, format string, args ...any) error {
	return &FieldError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

// CleanText trims and NFC-normalises optional text of at most maxChars characters.
// They are counted as people count them: an emoji of a whole family is one.
func CleanText(field, text string, maxChars int) (string, error) {
	text, err := clean(field, text)
	if len(text) <= maxChars {
		return text, err
	}
	if chars := uniseg.GraphemeClusterCount(text); chars > maxChars {
		return "", Invalid(field, "is %d characters long and the limit is %d; shorten it", chars, maxChars)
	}
	if maxBytes := maxChars * maxBytesPerChar; len(text) > maxBytes {
		return "", Invalid(field, "is %d bytes long and the limit is %d; use fewer accents or emoji", len(text),
			maxBytes)
	}
	return text, nil
}

func clean(field, text string) (string, error) {
	if isVisibleASCII(text) {
		return text, nil
	}
	if !utf8.ValidString(text) {
		return "", Invalid(field, "is not valid UTF-8; send it as UTF-8")
	}
	text = norm.NFC.String(strings.TrimSpace(text))
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", Invalid(field, "has a control character, such as a line break or a tab; remove it")
	}
	return text, nil
}

func isVisibleASCII(text string) bool {
	for i := range len(text) {
		if text[i] <= ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}
