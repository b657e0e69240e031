package envelope

import (
	"fmt"
	"math"
	"testing"
)

// The tests are seeded, so they never flicker. Right code passes with nearly any
// seed, since each statistic is allowed this many standard deviations.
const sigmas = 5

// misfit is Pearson's chi-squared as a normal deviate, by Wilson and Hilferty's cube root.
func misfit(observed, expected []float64) float64 {
	var chiSquared float64
	for i := range observed {
		chiSquared += (observed[i] - expected[i]) * (observed[i] - expected[i]) / expected[i]
	}
	freedom := float64(len(observed) - 1)
	return (math.Cbrt(chiSquared/freedom) - 1 + 2/(9*freedom)) / math.Sqrt(2/(9*freedom))
}

const rounds = 20_000

// moments gives each position's mean and variance over many envelopes.
func moments(terms *Terms) (means, variances []float64) {
	means, variances = make([]float64, terms.Shares), make([]float64, terms.Shares)
	level, random := float64(terms.TotalCents)/float64(terms.Shares), seeded()
	for range rounds {
		amounts, _ := drain(terms, random)
		for i, cents := range amounts {
			means[i] += float64(cents) / rounds
			variances[i] += (float64(cents) - level) * (float64(cents) - level) / rounds
		}
	}
	return means, variances
}

func TestEveryPositionHasTheSameMean(t *testing.T) {
	t.Parallel()
	for _, split := range splits {
		for _, terms := range []*Terms{
			termsOf(split, 20000, 10, 1, 0), termsOf(split, 19, 10, 1, 0), termsOf(split, 6, 5, 1, 0),
			termsOf(split, MaxTotalCents-1, 7, 1, 0),
			termsOf(split, 1003, 8, 100, 200), termsOf(split, 1501, 8, 1, 200), termsOf(split, 22, 8, 1, 3),
		} {
			level := float64(terms.TotalCents) / float64(terms.Shares)
			means, variances := moments(terms)
			for i, mean := range means {
				if rounding := level * 1e-11; math.Abs(mean-level) > sigmas*math.Sqrt(variances[i]/rounds)+rounding {
					t.Errorf("%+v: position %d has the mean %v, want %v", terms, i+1, mean, level)
				}
			}
		}
	}
}

// unevenness is how far the divisions that occur are from being equally likely.
func unevenness(terms *Terms, divisions int) float64 {
	counts, random := map[string]float64{}, seeded()
	for range rounds {
		amounts, _ := drain(terms, random)
		counts[fmt.Sprint(amounts)]++
	}
	if len(counts) != divisions {
		return math.Inf(1)
	}
	var observed, expected []float64
	for _, count := range counts {
		observed, expected = append(observed, count), append(expected, rounds/float64(divisions))
	}
	return misfit(observed, expected)
}

func TestOnlyFairMakesEveryDivisionEquallyLikely(t *testing.T) {
	t.Parallel()
	// With slack S among m shares there are C(S+m-1, m-1) divisions.
	for divisions, terms := range map[int]*Terms{
		5: termsOf(Fair, 6, 5, 1, 0), 84: termsOf(Fair, 10, 4, 1, 0), 126: termsOf(Fair, 55, 5, 10, 0),
		861: termsOf(Fair, 43, 3, 1, 0),
	} {
		if got := unevenness(terms, divisions); got > sigmas {
			t.Errorf("%+v is %.1f deviations from uniform", terms, got)
		}
		if terms.Split = DoubleMean; divisions > 5 && unevenness(terms, divisions) <= sigmas {
			t.Errorf("%+v passes for uniform", terms)
		}
	}
}

func TestLatePositionsVaryMoreOnlyUnderDoubleMean(t *testing.T) {
	t.Parallel()
	const shares, slack = 10, 19990.0
	// BetaBinomial(slack, 1, shares-1).
	want := slack * (shares - 1) * (shares + slack) / (shares * shares * (shares + 1))
	_, fair := moments(termsOf(Fair, 20000, shares, 1, 0))
	for i, variance := range fair {
		if math.Abs(variance/want-1) > 0.08 {
			t.Errorf("fair: position %d has the variance %.0f, want %.0f", i+1, variance, want)
		}
	}
	_, wechat := moments(termsOf(DoubleMean, 20000, shares, 1, 0))
	if uniform := slack * slack / (3 * shares * shares); math.Abs(wechat[0]/uniform-1) > 0.08 ||
		wechat[shares-1] < 1.4*wechat[0] {
		t.Errorf("double-mean has the variances %.0f, which should rise from %.0f", wechat, uniform)
	}
}

// binomialMasses gives P(k) for k from first on, as far as any is worth counting,
// from the ratio of neighbours alone.
func binomialMasses(n int64, p float64) (first int64, masses []float64) {
	mean := float64(n) * p
	reach := 8*math.Sqrt(mean*(1-p)) + 8
	first = int64(max(0, mean-reach))
	mass, sum := 1.0, 0.0
	for k := first; k <= min(n, int64(mean+reach)); k++ {
		masses, sum = append(masses, mass), sum+mass
		mass *= p / (1 - p) * float64(n-k) / float64(k+1)
	}
	for i := range masses {
		masses[i] /= sum
	}
	return first, masses
}

func TestTheBinomialSamplerFollowsTheExactDistribution(t *testing.T) {
	t.Parallel()
	const draws = 200_000
	random := seeded()
	for _, c := range []struct {
		n int64
		p float64
	}{
		{1, 0.3}, {19, 0.5}, {20, 0.5}, {100, 0.099}, {100, 0.101}, {100, 0.95}, {1000, 0.7}, {1e6, 0.01}, {1e9, 0.5},
		{1e15, 3e-15}, {1e15, 2e-14}, {1e15, 5e-8},
	} {
		first, masses := binomialMasses(c.n, c.p)
		counts := make([]float64, len(masses))
		for range draws {
			counts[binomial(random, c.n, c.p)-first]++
		}
		observed, expected, covered := []float64{0}, []float64{0}, 0.0
		for k, mass := range masses { // in bins of half a percent or more
			if expected[len(expected)-1] >= draws/200 && covered < 0.995 {
				observed, expected = append(observed, 0), append(expected, 0)
			}
			observed[len(observed)-1] += counts[k]
			expected[len(expected)-1] += mass * draws
			covered += mass
		}
		if got := misfit(observed, expected); !(got <= sigmas) {
			t.Errorf("Binomial(%d, %g) is %.1f deviations off", c.n, c.p, got)
		}
	}
}

func TestTheBinomialSamplerHoldsAtItsExtremes(t *testing.T) {
	const n, p = 1e15, 0.3
	random := seeded()
	var mean, variance float64
	for range rounds {
		z := (float64(binomial(random, n, p)) - n*p) / math.Sqrt(n*p*(1-p))
		mean, variance = mean+z/rounds, variance+z*z/rounds
	}
	if math.Abs(mean) > sigmas/math.Sqrt(rounds) || math.Abs(variance-1) > sigmas*math.Sqrt(2.0/rounds) {
		t.Errorf("standardised draws have the mean %v and the variance %v", mean, variance)
	}
	if none, all, empty := binomial(random, n, 0), binomial(random, n, 1), binomial(random, 0, p); none != 0 ||
		all != n || empty != 0 {
		t.Errorf("certain draws gave %d, %d and %d", none, all, empty)
	}
}
