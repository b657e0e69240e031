package envelope

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Limits on typed text.
const (
	MaxUserBytes       = 64
	MaxNameChars       = 32
	MaxGreetingChars   = 100
	MaxPassphraseChars = 100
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

// CleanUser returns the one spelling of a user's id: trimmed and NFC-normalised,
// so that the same person is not paid twice for typing it in two ways.
func CleanUser(user string) (string, error) {
	user, err := clean("user", user)
	switch {
	case err != nil:
		return "", err
	case user == "":
		return "", Invalid("user", `is required; send an id for the person who claims, such as "u1"`)
	case len(user) > MaxUserBytes:
		return "", Invalid("user", "is %d bytes long and the limit is %d; use a shorter id", len(user), MaxUserBytes)
	}
	return user, nil
}

// CleanText trims and NFC-normalises optional text of at most maxChars characters.
func CleanText(field, text string, maxChars int) (string, error) {
	text, err := clean(field, text)
	if chars := utf8.RuneCountInString(text); chars > maxChars {
		return "", Invalid(field, "is %d characters long and the limit is %d; shorten it", chars, maxChars)
	}
	return text, err
}

// HashPassphrase returns what the terms keep of a passphrase, or "" for none.
// Spacing around it, letter case and Unicode composition make no difference.
func HashPassphrase(passphrase string) (string, error) {
	passphrase, err := CleanText("passphrase", passphrase, MaxPassphraseChars)
	if passphrase == "" {
		return "", err
	}
	sum := sha256.Sum256([]byte(norm.NFC.String(cases.Fold().String(passphrase))))
	return hex.EncodeToString(sum[:]), nil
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
