package envelope

import (
	"math"
	"math/rand/v2"
)

// binomial counts the successes in n trials of chance p, in constant expected time.
func binomial(random *rand.Rand, n int64, p float64) int64 {
	switch {
	case p > 0.5:
		return n - binomial(random, n, 1-p)
	case float64(n)*p < 10:
		return binomialByInversion(random, n, p)
	}
	return binomialByRejection(random, float64(n), p)
}

// binomialByInversion walks up the distribution, which is short when the mean is small.
func binomialByInversion(random *rand.Rand, n int64, p float64) int64 {
	mass, odds := math.Exp(float64(n)*math.Log1p(-p)), p/(1-p)
	var k int64
	for u := random.Float64(); u >= mass && mass > 0 && k < n; k++ {
		u -= mass
		mass *= odds * float64(n-k) / float64(k+1)
	}
	return k
}

// binomialByRejection is Hörmann's transformed rejection with squeeze (BTRS), for n·p ≥ 10.
func binomialByRejection(random *rand.Rand, n, p float64) int64 {
	deviation := math.Sqrt(n * p * (1 - p))
	b := 1.15 + 2.53*deviation
	a := -0.0873 + 0.0248*b + 0.01*p
	for {
		u, v := random.Float64()-0.5, random.Float64()
		edge := 0.5 - math.Abs(u)
		k := math.Floor((2*a/edge+b)*u + n*p + 0.5)
		if k < 0 || k > n {
			continue
		}
		if edge >= 0.07 && v <= 0.92-4.2/b {
			return int64(k)
		}
		hat := v * (2.83 + 5.1/b) * deviation / (a/(edge*edge) + b)
		if math.Log(hat) <= logMassRatio(n, p, k) {
			return int64(k)
		}
	}
}

// logMassRatio is log(P(k)/P(mode)), arranged so that it keeps its precision when n is huge.
func logMassRatio(n, p, k float64) float64 {
	mode, odds := math.Floor((n+1)*p), p/(1-p)
	return (mode+0.5)*math.Log1p((mode-k)/(k+1)) +
		(n-mode+0.5)*math.Log1p((k-mode)/(n-k+1)) +
		(k-mode)*math.Log(odds*(n-k+1)/(k+1)) +
		stirlingError(mode) + stirlingError(n-mode) - stirlingError(k) - stirlingError(n-k)
}

// stirlingError is what Stirling's formula misses of log(k!).
func stirlingError(k float64) float64 {
	x := k + 1
	if k < 10 {
		exact, _ := math.Lgamma(x)
		return exact - ((k+0.5)*math.Log(x) - x + 0.5*math.Log(2*math.Pi))
	}
	return (1.0/12 - (1.0/360-1.0/1260/(x*x))/(x*x)) / x
}
