package envelope

import (
	"strings"
	"testing"
)

func TestAUserHasOneSpelling(t *testing.T) {
	longest := strings.Repeat("u", MaxUserBytes)
	for typed, want := range map[string]string{
		"u1": "u1", " u1\r\n": "u1", "\u3000李雷\u00a0": "李雷", "Jose\u0301": "José", "Li Lei": "Li Lei", "👨‍👩‍👧": "👨‍👩‍👧", " " + longest: longest,
	} {
		if got, err := CleanUser(typed); got != want || err != nil {
			t.Errorf("%q became %q, %v; want %q", typed, got, err, want)
		}
	}
	for typed, says := range map[string]string{
		"": "required", "  ": "required", longest + "u": "limit is 64", strings.Repeat("李", 22): "66 bytes",
		"a\nb": "control", "a\x00": "control", "a\x7f": "control", "a\u009bb": "control", "\xc0\xee": "UTF-8",
	} {
		if _, err := CleanUser(typed); err == nil || !strings.HasPrefix(err.Error(), "user: ") || !strings.Contains(err.Error(), says) {
			t.Errorf("%q gave %v, want an error that says %q", typed, err, says)
		}
	}
}

func TestAPassphraseIgnoresCaseSpacingAndComposition(t *testing.T) {
	hash := func(typed string) string {
		hash, err := HashPassphrase(typed)
		if err != nil {
			t.Fatal(err)
		}
		return hash
	}
	for typed, same := range map[string]string{"Gong Xi": " gONG xI\n", "CAFÉ": "cafe\u0301", "Straße": "STRASSE", "": "  "} {
		if hash(typed) != hash(same) {
			t.Errorf("%q and %q differ", typed, same)
		}
	}
	if hash("") != "" || hash("cafe") == hash("café") {
		t.Error("no passphrase must have no hash, and other letters another")
	}
}

// Clients in other languages route by this, and every stored slot table depends on it.
func TestASlotIsTheLowByteOfTheCRC(t *testing.T) {
	if got := SlotOf("123456789"); got != 0xCBF43926%256 { // CRC-32's published check value
		t.Errorf("got slot %d", got)
	}
}
