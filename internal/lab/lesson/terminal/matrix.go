package terminal

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
			if first := cell.Trials[0]; cell.Worst.Money != first.Money || cell.Worst.Progress != first.Progress {
				notes = append(notes, fmt.Sprintf("%s: %s", cell.Strategy, t.in(cell.Worst.Script)))
				mark = footnote(len(notes))
			}
			words, s := t.moneyInShort(cell.Worst.Outcome)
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
	t.prose("", dim, t.say("Each cell shows the worst of its trials. \"waits\": "+
		"nobody was paid until the holder came back. \"STUCK\": nobody was paid again in more than two leases.",
		"每格显示各次试验中最差的一次。“干等”：持锁者回来之前无人领到。“卡死”：两个多租约期内再也无人领到。"))
}

func footnote(number int) string { return fmt.Sprintf(" [%d]", number) }

func (t Terminal) moneyInShort(o lesson.Outcome) (string, style) {
	switch o.Money {
	case lesson.Overpaid:
		return t.say("PAID %d%%", "发出 %d%%", 100*o.PaidCents/o.TotalCents), red
	case lesson.Wrong:
		return t.say("WRONG", "账目有误"), red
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

func (t Terminal) holdsInShort(o lesson.Outcome) (string, style) {
	switch {
	case o.Breaches > 0:
		return t.say("TWO HOLDERS", "两个持锁者"), red
	case o.Overlaps > 0:
		return t.say("one lapsed", "一个已过期"), dim
	}
	return t.say("no overlap", "没有重叠"), green
}

// Judgement prints every trial of one strategy, with holds, money and progress apart, the timeline of
// the first that failed, and the verdict.
func (t Terminal) Judgement(ctx context.Context, cells []lesson.Cell) {
	const columnWidth = 13
	t.line(paint(bold, "  "+padRight(t.say("holds", "持锁"), columnWidth)+padRight(t.say("money", "金额"),
		columnWidth)+t.say("progress", "进展")))
	var failed []lesson.Trial
	trials := 0
	for _, cell := range cells {
		t.line(paint(bold, t.in(columnTitles[cell.Column])))
		for _, trial := range cell.Trials {
			holds, holdsStyle := t.holdsInShort(trial.Outcome)
			money, moneyStyle := t.moneyInShort(trial.Outcome)
			progress, progressStyle := t.progressInShort(trial.Outcome)
			t.prose("  "+paint(holdsStyle, padRight(holds, columnWidth))+paint(moneyStyle,
				padRight(money, columnWidth))+
				paint(progressStyle, padRight(progress, columnWidth+2)), plain, t.in(trial.Script))
			if trials++; !trial.Passes() {
				failed = append(failed, trial)
			}
		}
	}
	if len(failed) == 0 {
		t.line()
		t.prose("", green, t.say("PASS: %s was safe and made progress in all %d trials.", "通过：%s 在全部 %d 次试验中都安全且有进展。",
			cells[0].Strategy, trials))
		return
	}
	first := failed[0]
	t.Legend()
	t.Act(ctx, first.Act)
	t.line()
	t.prose("", red,
		t.say("FAIL: %s failed %d of %d trials.", "不通过：%s 有 %d 次试验失败，共 %d 次。", cells[0].Strategy, len(failed), trials))
	t.prose("", plain, t.say("The timeline above is the first of them: %s.", "上面的时间线是其中第一次：%s。", t.in(first.Script)))
	if first.Slow() {
		t.prose("", plain,
			t.say("After an unlock, the next payer had to wait for the lease to run out.", "解锁之后，下一个请求仍要等到租约到期。"))
	}
	if first.Breaches > 0 {
		t.prose("", plain, t.say("A second payer got the lock while the first still held it, well within its time.",
			"第一个持锁者远未到期，第二个就拿到了锁。"))
	}
}
