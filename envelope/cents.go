package envelope

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// Cents is an amount of money in hundredths of a yuan.
type Cents int64

// String gives the amount in yuan, such as "88.80".
func (c Cents) String() string {
	sign, magnitude := "", uint64(c)
	if c < 0 {
		sign, magnitude = "-", -magnitude
	}
	return fmt.Sprintf("%s%d.%02d", sign, magnitude/100, magnitude%100)
}

var (
	currencyMarks = regexp.MustCompile(`(?i)^(?:rmb|cny?|人民币)?\s*¥?\s*\+?(.*?)\s*(?:[元圆]整?|块钱?|yuan|rmb|cny|¥)?$`)
	// Input methods and locales type these in place of the ASCII marks.
	lookalikes = strings.NewReplacer("。", ".", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'", "−", "-")

	// "1,000" is a thousand in Beijing and one in Berlin; "1.000" is the reverse.
	ambiguousYuan = regexp.MustCompile(`^([1-9]\d{0,2})[.,](\d{3})$`)
	// Each form captures the whole yuan and the fraction.
	yuanForms = []*regexp.Regexp{
		regexp.MustCompile(`^(\d+)\.?()$`),
		regexp.MustCompile(`^(\d*)\.(\d+)$`),
		regexp.MustCompile(`^(\d+),(\d{1,2})$`),
		regexp.MustCompile(`^([1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?$`),
		regexp.MustCompile(`^([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?$`),
		regexp.MustCompile(`^([1-9]\d{0,2}(?:[ ']\d{3})+)(?:[.,](\d+))?$`),
	}
	groupMarks = strings.NewReplacer(",", "", ".", "", " ", "", "'", "")
)

// maxTypedYuanBytes keeps a pasted essay out of the error message.
const maxTypedYuanBytes = 100

// ParseYuan reads an amount in yuan as people type it: "88", "88.8", "¥88.80",
// "88.8元", "８８．８", "1,000.50" or "88,80". It refuses text that could mean two
// amounts, fractions of a cent, and more than [MaxTotalCents].
func ParseYuan(typed string) (Cents, error) {
	typed = strings.TrimSpace(typed)
	if typed == "" {
		return 0, errors.New("no amount given; write yuan, such as 88.80")
	}
	if len(typed) > maxTypedYuanBytes {
		return 0, errors.New("the text is too long to be an amount; write yuan, such as 88.80")
	}
	number := lookalikes.Replace(width.Fold.String(typed))
	if parts := currencyMarks.FindStringSubmatch(number); parts != nil {
		number = parts[1]
	}
	if strings.HasPrefix(number, "-") {
		return 0, fmt.Errorf("%q is negative; write a positive amount", typed)
	}
	if parts := ambiguousYuan.FindStringSubmatch(number); parts != nil {
		return 0, fmt.Errorf("%q is ambiguous: its mark could separate thousands or decimals; "+
			"write %s%s, or use at most two decimals", typed, parts[1], parts[2])
	}
	for _, form := range yuanForms {
		if parts := form.FindStringSubmatch(number); parts != nil {
			return toCents(typed, groupMarks.Replace(parts[1]), parts[2])
		}
	}
	return 0, fmt.Errorf("%q is not an amount; write yuan, such as 88.80 or 1,000.50", typed)
}

func toCents(typed, whole, fraction string) (Cents, error) {
	fraction = strings.TrimRight(fraction, "0")
	if len(fraction) > 2 {
		return 0, fmt.Errorf("%q has a fraction of a cent; use at most two decimals", typed)
	}
	cents, err := strconv.ParseInt(whole+(fraction + "00")[:2], 10, 64)
	if err != nil || Cents(cents) > MaxTotalCents {
		return 0, fmt.Errorf("%q is over the limit of %s yuan", typed, MaxTotalCents)
	}
	return Cents(cents), nil
}
