package api

import (
	"encoding/json"
	"strings"
	"testing"

	"hongbao/envelope"
)

func parseAmount(t *testing.T, amount string) (envelope.Terms, error) {
	terms := Terms{Shares: 1}
	if err := json.Unmarshal([]byte(amount), &terms.Amount); err != nil {
		t.Fatalf("%s: %v", amount, err)
	}
	return terms.Parse()
}

func TestAJSONNumberKeepsItsDigits(t *testing.T) {
	for amount, want := range map[string]envelope.Cents{
		`0.29`: 29, `19.99`: 1999, `"19.99"`: 1999, `88.0`: 8800, `1.0E7`: 1e9, `1e-2`: 1, `1.005e+3`: 100500,
		`9999999999999.99`: 1e15 - 1,
	} {
		if terms, err := parseAmount(t, amount); err != nil || terms.TotalCents != want {
			t.Errorf("%s is %d cents, %v; want %d", amount, terms.TotalCents, err, want)
		}
	}
	for amount, says := range map[string]string{
		`1e-3`: "fraction of a cent", `1e14`: "over the limit", `1e999999999`: "not an amount", `1.000`: "ambiguous",
		`true`: "not an amount", `null`: "no amount",
	} {
		if _, err := parseAmount(t, amount); err == nil || !strings.HasPrefix(err.Error(), "amount: ") ||
			!strings.Contains(err.Error(), says) {
			t.Errorf("%s gave %v, want %q", amount, err, says)
		}
	}
}

func TestAFormatterGivesEachTurnItsOwnTime(t *testing.T) {
	var formatter ClaimFormatter
	for millis, want := range map[int64]string{0: "1970-01-01T00:00:00Z", 1: "1970-01-01T00:00:00.001Z",
		86_400_123: "1970-01-02T00:00:00.123Z"} {
		if got := formatter.Claim(&envelope.Claim{Seq: 1, AtMillis: millis}).At; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
