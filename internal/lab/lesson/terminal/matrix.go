package terminal

import (
	"fmt"
	"slices"
	"strings"

	"hongbao/internal/lab/judge"
	"hongbao/internal/lab/lesson"
)

const (
	strategyWidth = 16
	cellWidth     = 16
)

var columnTitles = map[lesson.Column]lesson.Text{
	lesson.Rush: text("A rush", "一拥而上"), lesson.Crash: text("Holder crashes", "持锁者崩溃"),
	lesson.Freeze: text("It freezes", "持锁者冻结"), lesson.Hang: text("It hangs", "持锁者卡住"),
}

// Matrix prints the cells as a table, with the money above the stall, and notes below.
func (t Terminal) Matrix(cells []lesson.Cell) {
	header := padRight("", strategyWidth)
	for _, column := range lesson.Columns {
		header += padRight(t.in(columnTitles[column]), cellWidth)
	}
	t.line(paint(bold, strings.TrimRight(header, " ")))

	var notes []string
	for row := range slices.Chunk(cells, len(lesson.Columns)) {
		money := []string{paint(bold, padRight(row[0].Strategy, strategyWidth))}
		progress := []string{padRight("", strategyWidth)}
		for _, cell := range row {
			if cell.Skipped != "" {
				notes = append(notes, cell.Skipped)
				money = append(money, paint(dim, t.say("not measured", "未测量")+footnote(len(notes))))
				break
			}
			mark := ""
			if note := t.noteOn(cell); note != "" {
				notes = append(notes, note)
				mark = footnote(len(notes))
			}
			words, s := t.moneyInShort(cell)
			money = append(money, paint(s, padRight(words+mark, cellWidth)))
			words, s = t.progressInShort(cell.Worst.Outcome)
			progress = append(progress, paint(s, padRight(words, cellWidth)))
		}
		t.line(money...)
		t.line(progress...)
	}
	t.line()
	for i, note := range notes {
		t.prose(fmt.Sprintf("[%d] ", i+1), plain, note)
	}
	t.prose("", dim, t.say("The judge has tried every schedule for each cell, "+
		"and real replicas have played the worst. \"waits\": "+
		"nobody was paid until the holder came back. \"STUCK\": nobody was paid again in more than two leases.",
		"裁判为每一格尝试了所有调度，其中最差的由真实副本重演。“干等”：持锁者回来之前无人领到。“卡死”：两个多租约期内再也无人领到。"))
}

// noteOn tells of a cell whose verdict the plain trial does not show.
func (t Terminal) noteOn(cell lesson.Cell) string {
	first, flags := cell.Trials[0], "--faults "+string(cell.Column)
	if cell.Column == lesson.Rush {
		flags = "--max-faults 0"
	}
	command := fmt.Sprintf("hongbao judge %s %s", cell.Strategy, flags)
	switch {
	case !cell.Confirmed:
		return t.say("The replicas did not confirm this. See: %s --real", "副本没有重现这一格。请看：%s --real", command)
	case cell.Worst.Money != first.Money || cell.Worst.Progress == lesson.Stuck && first.Progress != lesson.Stuck:
		return t.say("Only in some schedules. See: %s", "只在某些调度下发生。请看：%s", command)
	}
	return ""
}

func footnote(number int) string { return fmt.Sprintf(" [%d]", number) }

func (t Terminal) moneyInShort(cell lesson.Cell) (string, style) {
	switch o := cell.Worst; {
	case o.Money == lesson.Overpaid:
		return t.say("PAID %d%%", "发出 %d%%", 100*o.PaidCents/o.TotalCents), red
	case o.Money == lesson.Wrong || slices.Contains(cell.Broken, judge.Money):
		return t.say("WRONG", "账目有误"), red
	case slices.Contains(cell.Broken, judge.Exclusion):
		return t.say("TWO HOLDERS", "两个持锁者"), red
	}
	return t.say("exact", "分毫不差"), green
}

func (t Terminal) progressInShort(o lesson.Outcome) (string, style) {
	seconds := float64(o.StallMillis) / 1000
	switch o.Progress {
	case lesson.Resumes:
		return t.say("resumes %.1f s", "%.1f 秒后恢复", seconds), dim
	case lesson.Waits:
		return t.say("waits %.1f s", "干等 %.1f 秒", seconds), yellow
	case lesson.Stuck:
		return t.say("STUCK", "卡死"), red
	}
	if o.Slow() {
		return t.say("SLOW %.1f s", "迟滞 %.1f 秒", seconds), red
	}
	return t.say("flows", "顺畅"), dim
}
