package main

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
)

// The plot's frame, in pixels.
const (
	plotWidth, plotHeight = 820, 420
	plotLeft, plotRight   = 80.0, 670.0
	plotTop, plotBottom   = 40.0, 360.0
)

var plotColours = map[contender]string{
	product: "#c62828", zkLockGated: "#6a1b9a", redisLua: "#1565c0", redisPipelined: "#00838f", noStorage: "#757575",
}

// plot draws claims a second against connections, the latter on a logarithmic scale, as SVG.
func plot(tables []table) []byte {
	const gridStep = 20_000.0
	top := gridStep
	for _, t := range tables {
		for _, who := range t.load.contenders {
			top = max(top, math.Ceil(t.rate(who)/gridStep)*gridStep)
		}
	}
	logOf := func(t table) float64 { return math.Log(float64(t.load.connections)) }
	first, last := tables[0], tables[len(tables)-1]
	x := func(t table) float64 {
		return plotLeft + (plotRight-plotLeft)*(logOf(t)-logOf(first))/(logOf(last)-logOf(first))
	}
	y := func(rate float64) float64 { return plotBottom - (plotBottom-plotTop)*rate/top }

	var svg bytes.Buffer
	text := func(x, y float64, anchor, colour, words string) {
		fmt.Fprintf(&svg, `<text x="%.0f" y="%.0f" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y+5, anchor, colour,
			words)
	}
	fmt.Fprintf(&svg,
		`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="14">`+"\n",
		plotWidth, plotHeight)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	text(10, 14, "start", "black", "claims a second")
	text((plotLeft+plotRight)/2, plotBottom+42, "middle", "black", "connections, over three replicas")
	for rate := 0.0; rate <= top; rate += gridStep {
		fmt.Fprintf(&svg, `<path d="M%.0f %.0fH%.0f" stroke="#e0e0e0"/>`+"\n", plotLeft, y(rate), plotRight)
		text(plotLeft-10, y(rate), "end", "black", printer.Sprintf("%.0f", rate))
	}
	for _, t := range tables {
		text(x(t), plotBottom+18, "middle", "black", printer.Sprint(t.load.connections))
	}
	const lineHeight = 16
	labelY := 0.0
	fastestFirst := func(a, b contender) int { return cmp.Compare(last.rate(b), last.rate(a)) }
	for _, who := range slices.SortedFunc(slices.Values(last.load.contenders), fastestFirst) {
		fmt.Fprintf(&svg, `<polyline fill="none" stroke-width="3" stroke="%s" points="`, plotColours[who])
		for _, t := range tables {
			fmt.Fprintf(&svg, "%.0f,%.0f ", x(t), y(t.rate(who)))
		}
		svg.WriteString(`"/>` + "\n")
		labelY = max(y(last.rate(who)), labelY+lineHeight)
		text(plotRight+8, labelY, "start", plotColours[who], string(who))
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
