package loadgen

import (
	"flag"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line still overrides it

func TestPercentilesAreCloseAndBarsHoldEveryRequest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		micros := rapid.SliceOfN(rapid.Int64Range(0, time.Hour.Microseconds()), 1, 200).Draw(t, "latencies")
		h := newHistogram()
		for _, latency := range micros {
			h.add(time.Duration(latency) * time.Microsecond)
		}
		slices.Sort(micros)
		for _, part := range []float64{0.5, 0.99, 1} {
			exact := float64(micros[int(math.Ceil(part*float64(len(micros))))-1]) / 1000
			if got := h.percentile(part); got < exact || got > exact*1.02+0.002 {
				t.Fatalf("percentile %v is %v, want %v", part, got, exact)
			}
		}
		var below int64
		for _, bar := range h.bars() {
			below += bar.Requests
			if want, _ := slices.BinarySearch(micros, int64(math.Ceil(bar.BelowMillis*1000))); below != int64(want) {
				t.Fatalf("%d are below %v ms, want %d", below, bar.BelowMillis, want)
			}
		}
		if below != int64(len(micros)) {
			t.Fatalf("the bars hold %d of %d", below, len(micros))
		}
	})
}
