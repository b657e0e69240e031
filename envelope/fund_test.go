package envelope

import (
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var splits = Splits

func seeded() *rand.Rand { return rand.New(rand.NewPCG(8, 88)) }

func termsOf(split Split, total Cents, shares int64, least, most Cents) *Terms {
	return &Terms{TotalCents: total, Shares: shares, Split: split, MinCents: least, MaxCents: most, TTLSeconds: 60,
		Strategy: Batched}
}

func drain(terms *Terms, random *rand.Rand) (amounts []Cents, fund Fund) {
	for fund = NewFund(terms); fund.State() == Open; {
		var claim Claim
		fund.Pay(terms, random, &claim)
		amounts = append(amounts, claim.Cents)
	}
	return amounts, fund
}

func TestTightTermsHaveOneDivision(t *testing.T) {
	cases := map[*Terms][]Cents{
		termsOf(Equal, 100, 18, 1, 0): append(slices.Repeat([]Cents{5}, 8), slices.Repeat([]Cents{6}, 10)...),
	}
	for _, split := range splits {
		cases[termsOf(split, 100, 100, 1, 0)] = slices.Repeat([]Cents{1}, 100)
		cases[termsOf(split, 40000, 2, 1, 20000)] = []Cents{20000, 20000}
		cases[termsOf(split, MaxTotalCents, 1, 1, 0)] = []Cents{MaxTotalCents}
	}
	for terms, want := range cases {
		random := seeded()
		for range 200 {
			got, _ := drain(terms, random)
			if slices.Sort(got); terms.Check() != nil || !slices.Equal(got, want) {
				t.Fatalf("%+v gave %v (%v), want %v", terms, got, terms.Check(), want)
			}
		}
	}
}

func TestNoSharePassesTheMaximumNotEvenTheLast(t *testing.T) {
	random := seeded()
	for _, split := range splits {
		for _, most := range []Cents{50000, 2500, 2001} {
			for range 500 {
				if amounts, _ := drain(termsOf(split, 200000, 100, 1, most), random); slices.Max(amounts) > most {
					t.Fatalf("%s with max %s paid %v", split, most, amounts)
				}
			}
		}
	}
}

// upTo picks from [0, most], with every order of magnitude and both ends likely.
func upTo(random *rand.Rand, most int64) int64 {
	n := random.Int64N(most>>random.IntN(int(math.Log2(float64(most+1)))+1) + 1)
	if random.IntN(4) == 0 {
		return most - n
	}
	return n
}

func anyTerms(random *rand.Rand, mostShares int64) *Terms {
	shares := 1 + upTo(random, mostShares-1)
	total := shares + upTo(random, int64(MaxTotalCents)-shares)
	terms := termsOf(splits[random.IntN(len(splits))], Cents(total), shares, Cents(1+upTo(random, total/shares-1)), 0)
	if leastMax := (total + shares - 1) / shares; random.IntN(2) == 0 {
		terms.MaxCents = Cents(leastMax + upTo(random, int64(MaxTotalCents)-leastMax))
	}
	return terms
}

// payAndCheck pays at most so many shares, and checks each draw and the books after it.
func payAndCheck(t *testing.T, terms *Terms, random *rand.Rand, atMost int64) {
	t.Helper()
	if err := terms.Check(); err != nil {
		t.Fatalf("%+v: %v", terms, err)
	}
	fund, least, most := NewFund(terms), terms.MinCents, terms.MaxCents
	if most == 0 {
		most = terms.TotalCents
	}
	if shares := Cents(terms.Shares); terms.Split == Equal {
		least, most = terms.TotalCents/shares, (terms.TotalCents+shares-1)/shares
	}
	var sum Cents
	for seq := int64(1); seq <= min(atMost, terms.Shares); seq++ {
		var claim Claim
		fund.Pay(terms, random, &claim)
		sum += claim.Cents
		if err := fund.Check(terms); err != nil || claim.Cents < least || claim.Cents > most || claim.Seq != seq ||
			sum != fund.PaidCents {
			t.Fatalf("%+v paid %+v as share %d, leaving %+v: %v", terms, claim, seq, fund, err)
		}
	}
	if atMost >= terms.Shares && (sum != terms.TotalCents || fund.State() != Drained) {
		t.Fatalf("%+v paid %s in all, and is %s", terms, sum, fund.State())
	}
}

func TestAnyTermsPayExactlyWithinTheirBounds(t *testing.T) {
	random := seeded()
	for range 5000 {
		payAndCheck(t, anyTerms(random, 200), random, 200)
		payAndCheck(t, anyTerms(random, MaxShares), random, 50)
	}
}

var soak = flag.Bool("soak", false, "drain the largest envelopes to their last share")

func TestTheLargestEnvelopesPayWithinTheirBounds(t *testing.T) {
	t.Parallel()
	for _, split := range splits {
		draws := int64(100_000)
		if *soak {
			draws = MaxShares
		}
		payAndCheck(t, termsOf(split, MaxTotalCents, MaxShares, 1, 0), seeded(), draws)
		payAndCheck(t, termsOf(split, MaxTotalCents-1, MaxShares, 1000, 60_000_000), seeded(), draws)
	}
}

func TestBestLuckIsTheEarliestOfTheLargest(t *testing.T) {
	random := seeded()
	for range 500 {
		amounts, fund := drain(termsOf(Fair, 12, 6, 1, 0), random)
		if best := slices.Max(amounts); fund.Best.Cents != best ||
			fund.Best.Seq != int64(slices.Index(amounts, best)+1) {
			t.Fatalf("the best of %v is given as %+v", amounts, fund.Best)
		}
	}
}

func TestExpiryRefundsTheRestOnce(t *testing.T) {
	terms, random := termsOf(Fair, 1000, 5, 1, 0), seeded()
	fund := NewFund(terms)
	fund.Pay(terms, random, new(Claim))
	fund.Pay(terms, random, new(Claim))
	if deadline := terms.ExpiresAt(); fund.Overdue(terms, deadline.Add(-time.Nanosecond)) ||
		!fund.Overdue(terms, deadline) {
		t.Error("the fund must be overdue from its deadline on, and not before")
	}
	for range 2 {
		fund.Expire()
		if fund.PaidCents+fund.RefundedCents != 1000 || fund.Refusal() != TooLate ||
			fund.Overdue(terms, terms.ExpiresAt()) || fund.Check(terms) != nil {
			t.Fatalf("after expiry: %+v", fund)
		}
	}
	_, drained := drain(terms, random)
	if drained.Expire(); drained.State() != Drained || drained.Refusal() != Empty {
		t.Errorf("a drained fund changed on expiry: %+v", drained)
	}
}

func TestCheckRejectsBooksThatAreOff(t *testing.T) {
	for what, fund := range map[string]Fund{
		"a cent too many":           {PaidCents: 21, RemainingCents: 80, Claimed: 1},
		"a cent too few":            {PaidCents: 19, RemainingCents: 80, Claimed: 1},
		"overdrawn":                 {PaidCents: 101, RemainingCents: -1, Claimed: 5},
		"a sum that wraps":          {PaidCents: math.MaxInt64, RemainingCents: math.MaxInt64, RefundedCents: 102},
		"half refunded":             {RemainingCents: 50, RefundedCents: 50},
		"money and no shares":       {PaidCents: 99, RemainingCents: 1, Claimed: 5},
		"shares and no money":       {PaidCents: 100, Claimed: 4},
		"too many claims":           {PaidCents: 100, Claimed: 6},
		"too little for the others": {PaidCents: 61, RemainingCents: 39, Claimed: 1},
		"too much for the last":     {PaidCents: 49, RemainingCents: 51, Claimed: 4},
	} {
		if fund.Check(termsOf(Fair, 100, 5, 10, 50)) == nil {
			t.Errorf("%s passes: %+v", what, fund)
		}
	}
}

func TestTermsThatCannotBePaidAreRefusedWithTheCure(t *testing.T) {
	for says, terms := range map[string]*Terms{
		"amount: 0.10 is too little for 15 shares of at least 0.01; send at least 0.15": termsOf(Fair, 10, 15, 1, 0),
		"amount: 400.01 is too much for 2 shares of at most 200.00; send at most 400": termsOf(Fair, 40001, 2, 1,
			20000),

		"amount: must be from 0.01 to 10000000000000.00":    termsOf(Fair, MaxTotalCents+1, 2, 1, 0),
		"shares: must be a whole number from 1 to 20000000": termsOf(Fair, 1e9, MaxShares+1, 1, 0),
		"shares: must be":            termsOf(Fair, 100, 0, 1, 0),
		"min: must be at least":      termsOf(Fair, 100, 2, 0, 0),
		"min: 20000000 shares":       termsOf(Fair, MaxTotalCents, MaxShares, MaxTotalCents, 0),
		"max: 0.04 is below min":     termsOf(Fair, 100, 2, 5, 4),
		`split: "lucky" is unknown`:  termsOf("lucky", 100, 2, 1, 0),
		"shares: the limit is 10000": {TotalCents: 1e6, Shares: MaxTeachingShares + 1, Strategy: "none"},
	} {
		if invalid, ok := errors.AsType[*FieldError](terms.Check()); !ok || !strings.HasPrefix(invalid.Error(), says) {
			t.Errorf("got %v, want %q", terms.Check(), says)
		}
	}
}
