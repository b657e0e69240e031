package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A table is every sample of one load.
type table struct {
	load    load
	samples map[contender][]sample
}

var printer = message.NewPrinter(language.English)

// spread returns the least, the median and the greatest of one measure.
func spread(samples []sample, measure func(sample) float64) (least, median, greatest float64) {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = measure(s)
	}
	slices.Sort(values)
	n := len(values)
	return values[0], (values[(n-1)/2] + values[n/2]) / 2, values[n-1]
}

func (t table) rate(who contender) float64 {
	_, median, _ := spread(t.samples[who], sample.rate)
	return median
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func (t table) print(out io.Writer) {
	fmt.Fprintf(out, "\n%s: %s\n", t.load.name, t.load.about)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(w, "\tclaims/s\tleast\tmost\tp50 ms\tp99 ms\thongbao is\t")
	for _, who := range t.load.contenders {
		samples := t.samples[who]
		least, median, greatest := spread(samples, sample.rate)
		_, p50, _ := spread(samples, func(s sample) float64 { return millis(s.p50) })
		_, p99, _ := spread(samples, func(s sample) float64 { return millis(s.p99) })
		ratio := ""
		if who != product && t.samples[product] != nil {
			ratio = fmt.Sprintf("%.2fx", t.rate(product)/median)
		}
		fmt.Fprintln(w,
			printer.Sprintf("%s\t%.0f\t%.0f\t%.0f\t%.2f\t%.2f\t%s\t", who, median, least, greatest, p50, p99, ratio))
	}
	_ = w.Flush() // there is nowhere else to report to
}
