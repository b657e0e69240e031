package terminal

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"hongbao/internal/lab/lesson"
	"hongbao/internal/lab/replica/probe"
)

// The widths of a timeline's columns.
const (
	timeWidth    = 8
	moneyWidth   = 8
	sourceWidth  = 24
	minLaneWidth = 6
	maxLaneWidth = 26
)

// A rail is how a lane is drawn while nothing happens in it.
type rail struct {
	mark  string
	style style
}

var rails = map[lesson.LaneState]rail{
	lesson.Idle: {"│", dim}, lesson.Waiting: {"┆", yellow}, lesson.Holding: {"┃", green},
	lesson.Frozen: {"*", cyan}, lesson.CutOff: {"/", cyan}, lesson.Crashed: {"x", red},
}

// Legend prints what the lanes' marks mean.
func (t Terminal) Legend() {
	var parts []string
	for _, entry := range []struct {
		state lesson.LaneState
		name  lesson.Text
	}{
		{lesson.Idle, text("idle", "空闲")}, {lesson.Waiting, text("waits", "等待")},
		{lesson.Holding, text("holds the lock", "持有锁")},
		{lesson.Frozen, text("frozen", "冻结")}, {lesson.CutOff, text("cut off", "断网")},
		{lesson.Crashed, text("crashed", "崩溃")},
	} {
		parts = append(parts, paint(rails[entry.state].style, rails[entry.state].mark), " ",
			paint(dim, t.in(entry.name)), "  ")
	}
	t.line()
	t.line(append(parts, paint(red, "!"), " ", paint(dim, t.say("twice at once", "重复")))...)
}

// Source prints a file with its line numbers.
func (t Terminal) Source(file, source string) {
	t.line()
	t.line(paint(bold, file))
	for i, line := range strings.Split(strings.TrimSpace(source), "\n") {
		t.line(paint(dim, fmt.Sprintf("%4d  ", i+1)), strings.ReplaceAll(line, "\t", "    "))
	}
}

// Act prints a timeline with a lane per replica, and then what was measured.
func (t Terminal) Act(ctx context.Context, act lesson.Act) {
	room := t.Width - timeWidth - 2*moneyWidth - 1
	withSource := room-sourceWidth >= 2*maxLaneWidth
	if withSource {
		room -= sourceWidth
	}
	// A label may run over the lanes to its right, so only the last needs room for a whole one.
	laneWidth := min(max((room-maxLaneWidth)/max(1, len(act.Lanes)-1), minLaneWidth), maxLaneWidth)
	allLanes := laneWidth*(len(act.Lanes)-1) + maxLaneWidth

	t.line()
	t.line(paint(bold, "── "+t.in(act.Title)), "  ", paint(dim, act.File))
	var names string
	for i, lane := range act.Lanes {
		names = padRight(names, i*laneWidth) + lane
	}
	t.line(paint(bold, padRight(padLeft(t.say("s", "秒"), timeWidth-2), timeWidth)+padRight(names, allLanes)+
		padLeft(t.say("fund", "余额"), moneyWidth)+padLeft(t.say("paid", "已发"), moneyWidth)))

	for _, step := range act.Steps {
		if ctx.Err() != nil {
			return
		}
		if step.Kind == lesson.Note {
			t.prose("      » ", cyan, t.in(step.Text))
			time.Sleep(10 * t.Pace)
			continue
		}
		lane := slices.Index(act.Lanes, step.Lane)
		row := []string{paint(dim, fmt.Sprintf("%6.3f  ", step.AtMillis/1000)),
			t.lanes(step, lane, laneWidth, allLanes), t.money(step, act.Outcome)}
		if withSource && step.File != "" {
			row = append(row, "  ", paint(dim, fmt.Sprintf("%s:%d", path.Base(step.File), step.Line)))
		}
		t.line(row...)
		time.Sleep(t.Pace)
	}
	t.outcome(act.Outcome)
}

func (t Terminal) lanes(step lesson.Step, active int, laneWidth, width int) string {
	var row strings.Builder
	used := 0
	put := func(column int, s style, text string) {
		row.WriteString(strings.Repeat(" ", max(0, column-used)) + paint(s, text))
		used = max(used, column) + uniseg.StringWidth(text)
	}
	for i, state := range step.States {
		if i > 0 && used >= i*laneWidth {
			continue // under a label
		}
		put(i*laneWidth, rails[state].style, rails[state].mark)
		if i == active {
			label, s := t.label(step)
			put(used+1, s, clip(label, width-used-1))
		}
	}
	put(width, plain, "")
	return row.String()
}

func (t Terminal) label(step lesson.Step) (string, style) {
	label := t.in(step.Label)
	switch {
	case step.Alarm:
		return label + " !", red
	case step.Kind == probe.Wrote, step.Kind == probe.Refused, step.Kind == probe.Evicted:
		return label, bold
	case step.Kind == probe.Crashed, step.Kind == probe.Frozen, step.Kind == probe.CutOff:
		return label, rails[step.State].style
	}
	return label, plain
}

func clip(text string, width int) string {
	runes := []rune(text)
	for uniseg.StringWidth(string(runes)) > width && len(runes) > 1 {
		runes = append(runes[:len(runes)-2], '…')
	}
	return string(runes)
}

func (t Terminal) money(step lesson.Step, outcome lesson.Outcome) string {
	if step.Kind != probe.Wrote {
		return strings.Repeat(" ", 2*moneyWidth)
	}
	s := plain
	if step.PaidCents+step.RemainingCents > outcome.TotalCents {
		s = red
	}
	return paint(s, padLeft(step.RemainingCents.String(), moneyWidth)+padLeft(step.PaidCents.String(), moneyWidth))
}

func (t Terminal) outcome(o lesson.Outcome) {
	s := green
	if o.Money != lesson.Exact || o.Progress == lesson.Stuck {
		s = red
	} else if o.Progress == lesson.Waits {
		s = yellow
	}
	t.prose("      = ", s, t.in(o.Summary))
	if o.Money == lesson.Wrong {
		t.prose("        ", plain, o.Evidence)
	}
	for _, figure := range o.Figures {
		t.line("        ", t.in(figure.Label), ": ", paint(bold, fmt.Sprintf("%.4g", figure.Value)))
	}
	time.Sleep(10 * t.Pace)
}
