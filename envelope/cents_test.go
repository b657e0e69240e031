package envelope

import (
	"math"
	"strings"
	"testing"
)

var typedYuan = map[string]Cents{
	"88": 8800, "88.8": 8880, " 88.80 ": 8880, "¥88.80": 8880, "88.8元": 8880, "８８．８": 8880, "1,000.50": 100050,
	"88,80": 8880,
	"0.29":  29, "19.99": 1999, // a float would make these 28 and 1998
	"0": 0, "0.01": 1, ".5": 50, "88.": 8800, "088.80": 8880, "88.8000": 8880, "0.100": 10, "88,8": 8880, "+88": 8800,
	"￥88.80": 8880, "¥ 88.80": 8880, "CN¥88.80": 8880, "RMB 88.80": 8880, "RMB¥88.80": 8880, "88.80 CNY": 8880,
	"88 Yuan": 8800,
	"88块":     8800, "88块钱": 8800, "88圆": 8800, "88元整": 8800, "人民币88元": 8800, "¥88元": 8800, "88,80\u00a0¥": 8880,
	"88。8": 8880, "８８，８０": 8880,
	"\u300088.80\r\n": 8880, "\t88.80": 8880,
	"1,000,000": 1e8, "1.000.000": 1e8, "1.000,50": 100050, "1 000,50": 100050, "1\u202f000,50": 100050,
	"1’000.50": 100050, "1 000": 100000,
	"100,000,000.00": 1e10, "10000000000000": MaxTotalCents, "9999999999999.99": MaxTotalCents - 1,
}

var refusedYuan = map[string][]string{
	"ambiguous":          {"1,000", "1.000", "¥1,000", "１，０００", "88.888", "999,999元"},
	"fraction of a cent": {"0.001", "0.295", "1000.005", "1,000.505", "0.30000000000000004"},
	"no amount":          {"", " \t"},
	"negative":           {"-1", "¥-1", "－８", "-¥1", "−5"},
	"over the limit":     {"10000000000000.01", "92233720368547758.08", strings.Repeat("9", 40)},
	"too long":           {strings.Repeat("1", 101)},
	"not an amount": {"abc", "¥", ".", "$88", "88€", "1e3", "0x10", "NaN", "1_000", "1,00,0", "12,34.56", "1.2.3",
		"8 8", "8\n8", "1000,000",
		"1万", "8块8", "八十八", "88%", "(88)", "\xff"},
}

func TestYuanMeansWhatWasTyped(t *testing.T) {
	for typed, want := range typedYuan {
		if got, err := ParseYuan(typed); got != want || err != nil {
			t.Errorf("%q is %d cents, %v; want %d", typed, got, err, want)
		}
	}
}

func TestDoubtfulYuanIsRefusedWithTheReason(t *testing.T) {
	for reason, inputs := range refusedYuan {
		for _, typed := range inputs {
			if got, err := ParseYuan(typed); err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("%q gave %d, %v; want an error that says %q", typed, got, err, reason)
			}
		}
	}
}

func TestCentsPrintAsYuan(t *testing.T) {
	for cents, want := range map[Cents]string{0: "0.00", 5: "0.05", 8880: "88.80", -1: "-0.01",
		math.MinInt64: "-92233720368547758.08"} {
		if got := cents.String(); got != want {
			t.Errorf("%d cents print as %s, want %s", cents, got, want)
		}
	}
}

func FuzzParseYuan(f *testing.F) {
	for typed := range typedYuan {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		cents, err := ParseYuan(typed)
		if err != nil {
			return
		}
		if again, err := ParseYuan(cents.String()); cents < 0 || cents > MaxTotalCents || again != cents || err != nil {
			t.Fatalf("%q is %d cents, which reads back as %d, %v", typed, cents, again, err)
		}
		if significantDigits(typed) != significantDigits(cents.String()) {
			t.Fatalf("%q became %s", typed, cents)
		}
	})
}

func significantDigits(text string) string {
	return strings.Trim(strings.Map(func(r rune) rune {
		switch {
		case r >= '0' && r <= '9':
			return r
		case r >= '０' && r <= '９':
			return r - '０' + '0'
		}
		return -1
	}, text), "0")
}
