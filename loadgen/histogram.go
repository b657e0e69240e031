package loadgen

import (
	"math"
	"math/bits"
	"time"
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
	// A tick is 1/1024 ms, so that doublings fall on 1, 2, 4 ms and so on.
	ticksPerMilli = 1024
	stepBits      = 6
	steps         = 1 << stepBits // buckets in each doubling
	doublings     = 32
)

// A histogram counts durations in buckets whose width grows with their value.
type histogram struct {
	buckets [doublings * steps]int64
	count   int64
	longest time.Duration
}

func (h *histogram) add(d time.Duration) {
	ticks := uint64(max(d, 0).Seconds() * 1000 * ticksPerMilli)
	shift := max(bits.Len64(ticks)-stepBits-1, 0)
	h.buckets[min(shift*steps+int(ticks>>shift), len(h.buckets)-1)]++
	h.count++
	h.longest = max(h.longest, d)
}

// ceiling is where a bucket ends, in milliseconds.
func ceiling(bucket int) float64 {
	shift := max(bucket/steps-1, 0)
	return float64(int64(bucket-shift*steps+1)<<shift) / ticksPerMilli
}

func (h *histogram) percentile(part float64) float64 {
	rank := int64(math.Ceil(part * float64(h.count)))
	for bucket, count := range &h.buckets {
		if rank -= count; rank <= 0 {
			return min(math.Ceil(ceiling(bucket)*1000)/1000, millis(h.longest))
		}
	}
	return 0
}

func (h *histogram) summary() Latency {
	return Latency{h.percentile(0.5), h.percentile(0.9), h.percentile(0.99), h.percentile(0.999), millis(h.longest)}
}

// bars returns one bar for each doubling, from the first that is used to the last.
func (h *histogram) bars() []Bar {
	var bars []Bar
	for first, seen := 0, int64(0); seen < h.count; first += steps {
		bar := Bar{BelowMillis: ceiling(first + steps - 1)}
		for _, count := range h.buckets[first : first+steps] {
			bar.Requests += count
		}
		if seen += bar.Requests; seen > 0 {
			bars = append(bars, bar)
		}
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
