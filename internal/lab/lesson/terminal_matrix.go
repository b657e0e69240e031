package lesson

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const (
	strategyWidth = 16
	cellWidth     = 16
)

var columnTitles = map[Column]Text{
	Rush: text("A rush", "一拥而上"), Crash: text("Holder crashes", "持锁者崩溃"),
	Freeze: text("It freezes", "持锁者冻结"), Hang: text("It hangs", "持锁者卡住"),
}

// Matrix prints the cells as a table, with the money above the stall, and notes below.
func (t Terminal) Matrix(cells []Cell) {
	header := padRight("", strategyWidth)
	for _, column := range Columns {
		header += padRight(t.in(columnTitles[column]), cellWidth)
	}
	t.line(t.paint(bold, strings.TrimRight(header, " ")))

	var notes []string
	for row := range slices.Chunk(cells, len(Columns)) {
		money := []string{t.paint(bold, padRight(row[0].Strategy, strategyWidth))}
		progress := []string{padRight("", strategyWidth)}
		for _, cell := range row {
			if cell.Skipped != "" {
				notes = append(notes, cell.Skipped)
				money = append(money, t.paint(dim, t.say("not measured", "未测量")+footnote(len(notes))))
				break
			}
			mark := ""
			if first := cell.Trials[0]; cell.Worst.Money != first.Money || cell.Worst.Progress != first.Progress {
				notes = append(notes, fmt.Sprintf("%s: %s", cell.Strategy, t.in(cell.Worst.Script)))
				mark = footnote(len(notes))
			}
			words, s := t.moneyInShort(cell.Worst.Outcome)
			money = append(money, t.paint(s, padRight(words+mark, cellWidth)))
			words, s = t.progressInShort(cell.Worst.Outcome)
			progress = append(progress, t.paint(s, padRight(words, cellWidth)))
		}
		t.line(money...)
		t.line(progress...)
	}
	t.line()
	for i, note := range notes {
		t.prose(fmt.Sprintf("[%d] ", i+1), plain, note)
	}
	t.prose("", dim, t.say("Each cell shows the worst of its trials. \"waits\": nobody was paid until the holder came back. \"STUCK\": nobody was paid again in more than two leases.",
		"每格显示各次试验中最差的一次。“干等”：持锁者回来之前无人领到。“卡死”：两个多租期内再也无人领到。"))
}

func footnote(number int) string { return fmt.Sprintf(" [%d]", number) }

func (t Terminal) moneyInShort(o Outcome) (string, style) {
	switch o.Money {
	case Overpaid:
		return t.say("PAID %d%%", "发出 %d%%", 100*o.PaidCents/o.TotalCents), red
	case Wrong:
		return t.say("WRONG", "账目有误"), red
	}
	return t.say("exact", "分毫不差"), green
}

func (t Terminal) progressInShort(o Outcome) (string, style) {
	seconds := float64(o.StallMillis) / 1000
	switch o.Progress {
	case Resumes:
		return t.say("resumes %.1f s", "%.1f 秒后恢复", seconds), dim
	case Waits:
		return t.say("waits %.1f s", "干等 %.1f 秒", seconds), yellow
	case Stuck:
		return t.say("STUCK", "卡死"), red
	}
	if o.slow() {
		return t.say("SLOW %.1f s", "迟滞 %.1f 秒", seconds), red
	}
	return t.say("flows", "顺畅"), dim
}

func (t Terminal) holdsInShort(o Outcome) (string, style) {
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
func (t Terminal) Judgement(ctx context.Context, cells []Cell) {
	const columnWidth = 13
	t.line(t.paint(bold, "  "+padRight(t.say("holds", "持锁"), columnWidth)+padRight(t.say("money", "金额"), columnWidth)+t.say("progress", "进展")))
	var failed []Trial
	trials := 0
	for _, cell := range cells {
		t.line(t.paint(bold, t.in(columnTitles[cell.Column])))
		for _, trial := range cell.Trials {
			holds, holdsStyle := t.holdsInShort(trial.Outcome)
			money, moneyStyle := t.moneyInShort(trial.Outcome)
			progress, progressStyle := t.progressInShort(trial.Outcome)
			t.prose("  "+t.paint(holdsStyle, padRight(holds, columnWidth))+t.paint(moneyStyle, padRight(money, columnWidth))+
				t.paint(progressStyle, padRight(progress, columnWidth+2)), plain, t.in(trial.Script))
			if trials++; !trial.Passes() {
				failed = append(failed, trial)
			}
		}
	}
	if len(failed) == 0 {
		t.line()
		t.prose("", green, t.say("PASS: %s was safe and made progress in all %d trials.", "通过：%s 在全部 %d 次试验中都安全且有进展。", cells[0].Strategy, trials))
		return
	}
	first := failed[0]
	t.Legend()
	t.Act(ctx, first.act)
	t.line()
	t.prose("", red, t.say("FAIL: %s failed %d of %d trials.", "不通过：%s 有 %d 次试验失败，共 %d 次。", cells[0].Strategy, len(failed), trials))
	t.prose("", plain, t.say("The timeline above is the first of them: %s.", "上面的时间线是其中第一次：%s。", t.in(first.Script)))
	if first.slow() {
		t.prose("", plain, t.say("After an unlock, the next payer had to wait for the lease to run out.", "解锁之后，下一个请求仍要等到租期结束。"))
	}
	if first.Breaches > 0 {
		t.prose("", plain, t.say("A second payer got the lock while the first still held it, well within its time.", "第一个持锁者远未到期，第二个就拿到了锁。"))
	}
}
