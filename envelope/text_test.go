package envelope

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const family = "👨‍👩‍👧‍👦"

func TestAUserHasOneSpelling(t *testing.T) {
	longest := strings.Repeat("u", MaxUserBytes)
	for _, spelling := range []Spelling{Folded, Unfolded} {
		for typed, want := range map[string]string{
			"u1": "u1", " u1\r\n": "u1", "\u3000李雷\u00a0": "李雷", "Jose\u0301": "José", "Li Lei": "Li Lei",
			" " + longest: longest,
		} {
			if got, err := spelling.User(typed); got != want || err != nil {
				t.Errorf("%q became %q, %v; want %q", typed, got, err, want)
			}
		}
		for typed, says := range map[string]string{
			"": "required", "  ": "required", longest + "u": "limit is 64", strings.Repeat("李", 22): "66 bytes",
			"a\nb": "control", "a\x00": "control", "a\x7f": "control", "a\u009bb": "control", "\xc0\xee": "UTF-8",
		} {
			_, err := spelling.User(typed)
			if err == nil || !strings.HasPrefix(err.Error(), "user: ") || !strings.Contains(err.Error(), says) {
				t.Errorf("%q gave %v, want an error that says %q", typed, err, says)
			}
		}
	}
}

func TestOnlyTheFoldedSpellingIgnoresWidthAndWhatIsInvisible(t *testing.T) {
	for typed, want := range map[string]string{
		"\ufeff123": "123", "1\u200b23": "123", "１２３": "123", "123\u3164": "123", "12\u00ad3\ufe0f": "123",
		"\u202e123": "123", "\u200b 123": "123", "Li\u00a0Lei": "Li Lei", "ｶﾞ": "ガ", "e\u200d\u0301": "é",
		"\u200b": "", "\u2800\u3164 \ufeff": "",
	} {
		if got, err := Folded.User(typed); got != want || (err != nil) != (want == "") {
			t.Errorf("%q became %q, %v; want %q", typed, got, err, want)
		}
		if got, err := Unfolded.User(typed); got != typed || err != nil {
			t.Errorf("under the first rule, %q became %q, %v", typed, got, err)
		}
	}
}

// A user is told their id as it was stored, and must be the same user when they ask with that.
func TestSpellingAUserAgainChangesNothing(t *testing.T) {
	tricky := rapid.SampledFrom([]rune("a１ｶﾞ\u0301\u200b\u3000 \uffa0\u1100\u1161\uffc2\u2329\u212b￣\u034f"))
	for seed := range 3000 {
		typed := rapid.StringOfN(rapid.OneOf(tricky, rapid.Rune()), 1, 6, -1).Example(seed)
		if once, err := Folded.User(typed); err == nil {
			if twice, err := Folded.User(once); twice != once {
				t.Fatalf("%q became %q, and then %q, %v", typed, once, twice, err)
			}
		}
	}
}

func TestANameIsCountedAsPeopleCountIt(t *testing.T) {
	if _, err := CleanText("name", strings.Repeat(family, MaxNameChars), MaxNameChars); err != nil {
		t.Error(err)
	}
	for says, name := range map[string]string{
		"is 5 characters": strings.Repeat(family, 5), "bytes long": "a" + strings.Repeat("\u20d0", 1000),
	} {
		if _, err := CleanText("name", name, 4); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error that says %q", err, says)
		}
	}
}

func protectedBy(t *testing.T, passphrase, salt string) *Terms {
	t.Helper()
	terms := new(Terms)
	if err := terms.SetPassphrase(passphrase, salt); err != nil {
		t.Fatal(err)
	}
	return terms
}

func TestAPassphraseIgnoresCaseSpacingWidthAndComposition(t *testing.T) {
	for chosen, typed := range map[string]string{
		"Gong Xi": " gONG xI\n", "CAFÉ": "cafe\u0301", "Straße": "STRASSE", "发财1!": "发财１！", "a": "\ufeffa",
	} {
		terms := protectedBy(t, chosen, "salt")
		if opens, err := terms.OpensWith(typed); !opens {
			t.Errorf("%q does not open what %q locked: %v", typed, chosen, err)
		}
		for _, wrong := range []string{"", "cafe", "\u200b"} {
			if opens, _ := terms.OpensWith(wrong); opens {
				t.Errorf("%q opens what %q locked", wrong, chosen)
			}
		}
	}
}

func TestABlankPassphraseIsNoneButAnInvisibleOneIsRefused(t *testing.T) {
	if protectedBy(t, "  ", "salt").Protected() {
		t.Error("spaces made a passphrase")
	}
	if err := new(Terms).SetPassphrase("\u200b\ufeff", "salt"); err == nil ||
		!strings.Contains(err.Error(), "invisible") {
		t.Errorf("got %v", err)
	}
}

func TestASaltChangesTheHashAndNotTheOffer(t *testing.T) {
	first, again := protectedBy(t, "发财", "one"), protectedBy(t, "发财", "two")
	if first.PassphraseHash == again.PassphraseHash || !first.SameOffer(*again, "发财") {
		t.Errorf("%+v beside %+v", first, again)
	}
	if first.SameOffer(*protectedBy(t, "恭喜", "two"), "恭喜") || first.SameOffer(Terms{}, "") ||
		new(Terms).SameOffer(*first, "发财") {
		t.Error("another passphrase, or none, is the same offer")
	}
}

// Clients in other languages route by this, and every stored slot table depends on it.
func TestASlotIsTheLowByteOfTheCRC(t *testing.T) {
	if got := SlotOf("123456789"); got != 0xCBF43926%256 { // CRC-32's published check value
		t.Errorf("got slot %d", got)
	}
}
