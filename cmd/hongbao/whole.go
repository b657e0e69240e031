package main

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// A whole is a number as people type it: "20000", "20,000", "20_000" or "2e4". To kong's own parser "010" is eight.
type whole uint64

var wholeForm = regexp.MustCompile(`^(\d+|\d{1,3}(?:[,_ ]\d{3})+)(?:[eE](\d))?$`)

func (w *whole) UnmarshalText(text []byte) error {
	if parts := wholeForm.FindStringSubmatch(strings.TrimSpace(width.Fold.String(string(text)))); parts != nil {
		zeros, _ := strconv.Atoi(parts[2])
		digits := strings.NewReplacer(",", "", "_", "", " ", "").Replace(parts[1]) + strings.Repeat("0", zeros)
		if number, err := strconv.ParseUint(digits, 10, 64); err == nil {
			*w = whole(number)
			return nil
		}
	}
	return fmt.Errorf("%.40q is not a whole number of a sensible size; write digits, such as 20000", text)
}

// or returns the number, or otherwise if its flag was not given. One that is past every limit stays so.
func (w *whole) or(otherwise int) int {
	if w == nil {
		return otherwise
	}
	return int(min(*w, math.MaxInt32))
}
