package envelope

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/width"
)

// A Spelling is a rule for when two typed texts are the same user, or the same passphrase.
// An envelope keeps the rule that it was made with: under another, its users could win again.
type Spelling int

// The spellings. Both trim the text and NFC-normalise it.
const (
	// Folded also drops invisible characters, and takes "１２３" for "123". New envelopes have it.
	Folded Spelling = iota
	// Unfolded is the rule of envelopes that were stored in format version 1.
	Unfolded
)

// User returns the one spelling of a user's id, so that nobody is paid twice for typing it in two ways.
func (s Spelling) User(typed string) (string, error) {
	user, err := clean("user", s.fold(typed))
	switch {
	case err != nil:
		return "", err
	case user == "":
		return "", Invalid("user", `is required; send a visible id for the person who claims, such as "u1"`)
	case len(user) > MaxUserBytes:
		return "", Invalid("user", "is %d bytes long and the limit is %d; use a shorter id", len(user), MaxUserBytes)
	}
	return user, nil
}

// passphrase returns the one spelling of a passphrase, in which letter case makes no difference either.
func (s Spelling) passphrase(typed string) (string, error) {
	passphrase, err := CleanText("passphrase", s.fold(typed), MaxPassphraseChars)
	if err != nil {
		return "", err
	}
	return clean("passphrase", cases.Fold().String(passphrase))
}

func (s Spelling) fold(text string) string {
	if s == Unfolded || isVisibleASCII(text) || !utf8.ValidString(text) { // clean refuses the last
		return text
	}
	return width.Fold.String(strings.Map(func(r rune) rune {
		switch {
		case isInvisible(r):
			return -1
		case unicode.In(r, unicode.Z):
			return ' '
		}
		return r
	}, text))
}

// isInvisible covers Unicode's default-ignorable characters, and the blank of Braille.
func isInvisible(r rune) bool {
	const brailleBlank = '\u2800'
	return r == brailleBlank || !unicode.Is(unicode.Prepended_Concatenation_Mark, r) &&
		unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// SetPassphrase makes the terms ask for a passphrase, unless it is blank. The salt should be random.
func (t *Terms) SetPassphrase(typed, salt string) error {
	if strings.TrimSpace(typed) == "" {
		return nil
	}
	passphrase, err := t.Spelling.passphrase(typed)
	if err != nil {
		return err
	}
	if passphrase == "" {
		return Invalid("passphrase", "has only invisible characters; type one that people can read, or leave it out")
	}
	t.PassphraseSalt = salt
	t.PassphraseHash = t.hash(passphrase)
	return nil
}

// Protected reports whether the terms ask for a passphrase.
func (t *Terms) Protected() bool { return t.PassphraseHash != "" }

// OpensWith reports whether a typed passphrase is the right one. Any is, if the terms ask for none.
func (t *Terms) OpensWith(typed string) (bool, error) {
	if !t.Protected() {
		return true, nil
	}
	passphrase, err := t.Spelling.passphrase(typed)
	return err == nil && subtle.ConstantTimeCompare([]byte(t.hash(passphrase)), []byte(t.PassphraseHash)) == 1, err
}

func (t *Terms) hash(passphrase string) string {
	sum := sha256.Sum256([]byte(t.PassphraseSalt + passphrase))
	return hex.EncodeToString(sum[:])
}
