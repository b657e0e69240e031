package main

import "testing"

func TestWholeNumbersAreReadAsPeopleTypeThem(t *testing.T) {
	for _, typed := range []string{"20000", " 20,000 ", "20_000", "20 000", "2e4", "020000", "２００００"} {
		if w := new(whole); w.UnmarshalText([]byte(typed)) != nil || *w != 20000 {
			t.Errorf("%q gave %d", typed, *w)
		}
	}
	for _, typed := range []string{"", "-5", "20.000", "2,5", "0x10", "99999999999999999999"} {
		if w := new(whole); w.UnmarshalText([]byte(typed)) == nil {
			t.Errorf("%q gave %d", typed, *w)
		}
	}
}
