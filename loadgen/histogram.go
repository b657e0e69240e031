package loadgen

import (
	"math"
	"math/bits"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Latency gives percentiles in milliseconds, each high by at most 2%. Max is exact.
type Latency struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p999"`
	Max  float64 `json:"max"`
}

// A Bar counts the requests that took less than BelowMillis, and at least half of that.
type Bar struct {
	BelowMillis float64 `json:"below_ms"`
	Requests    int64   `json:"requests"`
}

const (
	// A tick is 1/1024 ms, so that the library's buckets end at 1, 2, 4 ms and so on.
	ticksPerMilli = 1024
	maxTicks      = 1 << 37 // about a day and a half
	firstBarTicks = 64
)

// A histogram counts durations, to two significant digits.
type histogram struct {
	counts  *hdrhistogram.Histogram
	longest time.Duration
}

func newHistogram() histogram { return histogram{counts: hdrhistogram.New(1, maxTicks, 2)} }

func (h *histogram) add(d time.Duration) {
	ticks := int64(d.Seconds() * 1000 * ticksPerMilli)
	_ = h.counts.RecordValue(min(max(ticks, 0), maxTicks)) // it fails only out of that range
	h.longest = max(h.longest, d)
}

func (h *histogram) percentile(part float64) float64 {
	// The library rounds a rank to the nearest, which could hide the slowest of a few requests.
	count := max(float64(h.counts.TotalCount()), 1)
	end := float64(h.counts.ValueAtPercentile(100*math.Ceil(part*count)/count)+1) / ticksPerMilli
	return min(math.Ceil(end*1000)/1000, millis(h.longest))
}

func (h *histogram) summary() Latency {
	return Latency{h.percentile(0.5), h.percentile(0.9), h.percentile(0.99), h.percentile(0.999), millis(h.longest)}
}

// bars returns one bar for each doubling, from the first that is used to the last.
func (h *histogram) bars() (bars []Bar) {
	for _, bucket := range h.counts.Distribution() {
		if bucket.Count == 0 {
			continue
		}
		below := float64(max(firstBarTicks, int64(1)<<bits.Len64(uint64(bucket.From)))) / ticksPerMilli
		if len(bars) == 0 {
			bars = append(bars, Bar{BelowMillis: below})
		}
		for last := bars[len(bars)-1].BelowMillis; last < below; last *= 2 {
			bars = append(bars, Bar{BelowMillis: 2 * last})
		}
		bars[len(bars)-1].Requests += bucket.Count
	}
	return bars
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

func perSecond(count int64, seconds float64) float64 {
	if seconds <= 0 {
		return 0
	}
	return math.Round(float64(count)/seconds*10) / 10
}
