package presenter

import (
	"math/rand/v2"
	"net/http"
	"slices"

	"hongbao/envelope"
	"hongbao/web/httpserve"
)

const (
	spreadEnvelopes = 10_000
	spreadShares    = 10
	spreadTotal     = envelope.Cents(100_00)
)

// A spread shows what each position in the ledger gets under one split.
type spread struct {
	Split      envelope.Split `json:"split"`
	Envelopes  int            `json:"envelopes"`
	TotalCents envelope.Cents `json:"total_cents"`
	Positions  []position     `json:"positions"`
}

type position struct {
	MeanCents float64 `json:"mean_cents"`
	// Percentiles are the 1st, 25th, 75th and 99th.
	Percentiles [4]envelope.Cents `json:"percentiles"`
	BestLuck    float64           `json:"best_luck"` // the part of the envelopes whose best luck fell here
}

func spreads(w http.ResponseWriter, _ *http.Request) {
	random := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	var measured []spread
	for _, split := range envelope.Splits {
		measured = append(measured, measureSpread(split, random))
	}
	httpserve.WriteJSON(w, http.StatusOK, measured)
}

// measureSpread drains envelopes in memory, with the code that the replicas draw with.
func measureSpread(split envelope.Split, random *rand.Rand) spread {
	terms := envelope.Terms{
		TotalCents: spreadTotal, Shares: spreadShares, Split: split, MinCents: envelope.DefaultMinCents,
	}
	positions := make([]position, spreadShares)
	var amounts [spreadShares][]envelope.Cents
	for range spreadEnvelopes {
		fund := envelope.NewFund(&terms)
		for i := range positions {
			var claim envelope.Claim
			fund.Pay(&terms, random, &claim)
			amounts[i] = append(amounts[i], claim.Cents)
			positions[i].MeanCents += float64(claim.Cents) / spreadEnvelopes
		}
		positions[fund.Best.Seq-1].BestLuck += 1.0 / spreadEnvelopes
	}
	for i := range positions {
		slices.Sort(amounts[i])
		for j, percent := range []int{1, 25, 75, 99} {
			positions[i].Percentiles[j] = amounts[i][spreadEnvelopes*percent/100]
		}
	}
	return spread{split, spreadEnvelopes, spreadTotal, positions}
}
