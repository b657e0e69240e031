package lesson

import (
	"time"

	"hongbao/internal/lab/labapi"
	"hongbao/internal/lab/replica/probe"
)

// maxCallsTried bounds the trials of a lock that makes very many calls.
const maxCallsTried = 8

var firstTrial = map[Column]script{
	Rush: {title: text("a second claim arrives between one's read and its write", "一个请求读完还没写，第二个请求到达"),
		play: interleave},
	Crash:  {title: text("the holder crashes after reading the fund", "持锁者读完余额后崩溃"), play: crashAt(afterReading)},
	Freeze: {title: text("the holder freezes after reading the fund", "持锁者读完余额后整个冻结"), play: freezeHolder},
	Hang:   {title: text("the holder hangs after reading the fund", "持锁者读完余额后卡住"), play: hangHolder},
}

// furtherTrials puts the trouble before each call that the lock made in the first
// trial. It knows nothing of the lock but its trace, so it judges homework too.
func furtherTrials(column Column, first *run) (scripts []script) {
	calls := callsToLock(first.events(), "Ann")
	switch column {
	case Rush:
		for i := 1; i < len(calls); i++ {
			title := text("a second claim arrives between one's %s and its %s", "第二个请求在前一个的 %s 与 %s 之间到达", calls[i-1],
				calls[i])
			scripts = append(scripts, script{title: title, play: func(r *run) { race(r, beforeCall(i+1), 0) }})
		}
		scripts = append(scripts, script{
			title: text("a crowd asks at once", "一群人同时来抢"), shares: 8, work: 2 * time.Millisecond,
			play: func(r *run) { r.crowd(12) },
		})
	case Crash:
		for i := 1; i < len(calls); i++ {
			title := text("a replica crashes between its %s and its %s", "副本在 %s 与 %s 之间崩溃", calls[i-1], calls[i])
			scripts = append(scripts, script{title: title, play: crashAt(beforeCall(i + 1))})
		}
		calls = callsToLock(first.events(), "Bo")
		for i := 1; i < len(calls); i++ {
			title := text("after a crash, a second waiter gets in between one's %s and its %s",
				"崩溃之后，第二个等待者插到前一个的 %s 与 %s 之间", calls[i-1], calls[i])
			scripts = append(scripts, script{title: title, play: takeOverAt(beforeCall(i + 1))})
		}
	case Freeze, Hang:
		if first.outcome.Progress == Resumes {
			title := text("the old holder comes back between the new one's read and its write", "旧的持锁者在新持锁者的读和写之间回来")
			scripts = append(scripts, script{title: title, play: func(r *run) { returnTooSoon(r, column == Freeze) }})
		}
	}
	return scripts
}

// returnTooSoon catches a fence that knows of the new holder only once that has
// written, and an unlock that frees a lock which is no longer its own.
func returnTooSoon(r *run, frozen bool) {
	ann := r.hold(0, "Ann", afterReading)
	if frozen {
		r.harm(ann, labapi.DoFreeze)
	} else {
		r.hang()
	}
	r.hold(1, "Bo", afterReading)
	r.outcome.Progress = Resumes
	r.restore(ann)
	r.resume(ann)
	r.try(2, "Cai", afterReading) // gets in if the old holder has unlocked the new one's lock
}

// callsToLock returns the calls by which a user's payer got the lock, from its last wait on.
func callsToLock(events []probe.Event, user string) (calls []string) {
	for _, event := range events {
		switch {
		case event.User != user:
		case event.Kind == probe.Waiting:
			calls = nil
		case event.Kind == probe.Call:
			calls = append(calls, event.Op)
		case event.Kind == probe.Read:
			return calls[:min(len(calls), maxCallsTried)]
		}
	}
	return nil
}
