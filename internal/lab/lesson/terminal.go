package lesson

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/rivo/uniseg"
)

// A Terminal prints lessons and the matrix for a reader.
type Terminal struct {
	Out     io.Writer
	Width   int // in columns
	Colour  bool
	Chinese bool
	// Pace is the pause after each step of a timeline. The narrator's notes get a longer one.
	Pace time.Duration
}

// A style is an ANSI graphics code.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "1;31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

const maxProseWidth = 100

var colourCodes = regexp.MustCompile("\x1b\\[[0-9;]*m")

func (t Terminal) paint(s style, text string) string {
	if !t.Colour || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (t Terminal) in(passage Text) string {
	if t.Chinese {
		return passage.ZH
	}
	return passage.EN
}

func (t Terminal) say(english, chinese string, args ...any) string {
	return t.in(text(english, chinese, args...))
}

func (t Terminal) line(parts ...string) {
	fmt.Fprintln(t.Out, strings.TrimRight(strings.Join(parts, ""), " "))
}

// prose prints a passage after a lead, wrapped, and indented to the lead's width.
func (t Terminal) prose(lead string, s style, passage string) {
	indent := uniseg.StringWidth(colourCodes.ReplaceAllString(lead, ""))
	room := min(t.Width, maxProseWidth) - indent - 1
	var line, word string
	for state := -1; passage != ""; {
		word, passage, _, state = uniseg.FirstLineSegmentInString(passage, state)
		if line != "" && uniseg.StringWidth(line+strings.TrimRight(word, " ")) > room {
			t.line(lead, t.paint(s, strings.TrimRight(line, " ")))
			lead, line = strings.Repeat(" ", indent), ""
		}
		line += word
	}
	t.line(lead, t.paint(s, line))
}

func padRight(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-uniseg.StringWidth(text)))
}

func padLeft(text string, width int) string {
	return strings.Repeat(" ", max(0, width-uniseg.StringWidth(text))) + text
}

// List prints the catalogue.
func (t Terminal) List(lessons []Lesson) {
	headings := map[Track]string{Main: t.say("The story", "主线"), Side: t.say("Side trips", "支线")}
	for i, lesson := range lessons {
		if i == 0 || lesson.Track != lessons[i-1].Track {
			t.line(t.paint(bold, headings[lesson.Track]))
		}
		t.line("  ", t.paint(cyan, padRight(lesson.Name, 15)), padRight(t.in(lesson.Title), 36), t.paint(dim, strings.Join(lesson.Strategies, ", ")))
		if i+1 == len(lessons) || lesson.Track != lessons[i+1].Track {
			t.line()
		}
	}
	t.line(padRight(t.say("Play one:", "开始一课："), 26), "hongbao lesson ", lessons[0].Name)
	t.line(padRight(t.say("Measure every lock:", "测量所有的锁："), 26), "hongbao lesson --matrix")
	t.line(padRight(t.say("Have your own judged:", "评判你自己的锁："), 26), "hongbao lesson --matrix --strategy exercise-1")
}

// Question prints what comes before a lesson's run.
func (t Terminal) Question(lesson Lesson) {
	t.line(t.paint(bold, t.in(lesson.Title)))
	t.line()
	t.prose("", plain, t.in(lesson.Intro))
	t.line()
	t.prose("", yellow, t.in(lesson.Question))
	for i, choice := range lesson.Choices {
		t.prose(fmt.Sprintf("  %d. ", i+1), plain, t.in(choice))
	}
}

// Prompt asks for a prediction.
func (t Terminal) Prompt(choices int) {
	fmt.Fprint(t.Out, "\n", t.say("Your guess (1 to %d, or just Enter): ", "你的猜测（1 到 %d，或直接回车）：", choices))
}

// Conclusion prints what comes after a lesson's acts. The guess is a choice's index, or -1.
func (t Terminal) Conclusion(trace *Trace, guess int) {
	lesson := trace.Lesson
	t.line()
	if trace.Answer >= 0 {
		measured := t.say("Measured: %d. %s", "实测结果：%d. %s", trace.Answer+1, t.in(lesson.Choices[trace.Answer]))
		if guess == trace.Answer {
			measured += t.say(", as you guessed", "，你猜对了")
		} else if guess >= 0 {
			measured += t.say(" (you guessed %d)", "（你猜的是 %d）", guess+1)
		}
		t.prose("", bold, measured)
	}
	if !trace.AsExpected {
		t.prose("", red, t.say("That is not what this lesson expects. Either the lock was changed, or the machine was so busy that a lease ran out by itself; play it again.",
			"这不是本课预期的结果。要么锁被改过，要么机器太忙，租期自己到了；请再试一次。"))
		return
	}
	t.prose("", plain, t.in(lesson.Moral))
	t.line()
	t.prose("", yellow, t.in(lesson.Closing))
	next := "--matrix --strategy exercise-1"
	if lesson.Next != "" {
		next = lesson.Next
	}
	t.line("  hongbao lesson ", next)
}
