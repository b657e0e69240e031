package lesson

import (
	"time"

	"hongbao/internal/lab/labapi"
	"hongbao/internal/lab/replica/probe"
)

// The scripts that lessons and the matrix share. Each works with any lock, and its
// narration says only what the script does, or what it has seen happen.

const (
	// leaseMargin covers the tick by which a store may be late in ending a lease.
	leaseMargin = 300 * time.Millisecond
	// takeoverPause parts two waiters' deadlines by enough to see one replace the other.
	takeoverPause = 250 * time.Millisecond
)

func interleave(r *run) {
	r.hold(0, "Ann", afterReading)
	r.say("We stop %s here: it has read the fund, and not yet written it. Now Bo asks %s.",
		"我们让 %s 停在这里：它读了余额，还没写回。现在 Bo 来找 %s。", r.name(0), r.name(1))
	r.try(1, "Bo")
	r.say("%s goes on, with the fund as it read it.", "%s 带着先前读到的余额继续。", r.name(0))
}

func crashAt(stop probe.Stop) func(*run) {
	return func(r *run) {
		ann := r.hold(0, "Ann", stop)
		r.say("%s gets no further. We crash it here.", "%s 到此为止，我们在这里让它崩溃。", r.name(0))
		r.harm(ann, labapi.DoCrash)
		if !r.survives(r.ask(1, "Bo")) {
			r.say("We have watched for more than two leases, and Bo still waits.", "我们观察了两个多租约期，Bo 还在等。")
		}
	}
}

func freezeHolder(r *run) {
	ann := r.hold(0, "Ann", afterReading)
	r.say("%s has read the fund. Now it freezes, heartbeat and all, as in a long garbage collection or a paused "+
		"virtual machine.",
		"%s 读完了余额。现在它整个冻结，连心跳也停了，就像一次漫长的垃圾回收，或虚拟机被暂停。", r.name(0))
	r.harm(ann, labapi.DoFreeze)
	r.outlasts(r.ask(1, "Bo"))
	r.say("%s thaws. It has no idea that time has passed, and its next line is the write, which its library sends "+
		"once it has reconnected.",
		"%s 解冻了。它不知道时间已经过去，而它的下一行代码就是写入；客户端库重连之后就会把它发出去。", r.name(0))
	r.restore(ann)
}

func hangHolder(r *run) {
	r.hold(0, "Ann", afterReading)
	r.say("%s has read the fund. Now its work hangs, as on a slow disk, while its connections stay alive.",
		"%s 读完了余额。现在它的工作卡住了，好比磁盘很慢，但连接仍然活着。", r.name(0))
	r.hang()
	r.outlasts(r.ask(1, "Bo"))
	r.say("The hang ends, and %s goes on to its write.", "卡顿结束，%s 接着去写。", r.name(0))
}

// race stops one payer inside its acquire, lets another go as far as it can, and
// then lets the first go on. If both get to read the fund, the lock has a race.
func race(r *run, stop probe.Stop, headStart time.Duration) {
	bo := r.hold(1, "Bo", stop, afterReading)
	r.say("We stop %s before its next call. Meanwhile Cai asks %s.", "我们让 %s 停在下一次调用之前。这时 Cai 来找 %s。", r.name(1),
		r.name(2))
	r.sleep(headStart)
	r.try(2, "Cai", afterReading)
	r.say("%s goes on, and acts on what it saw before.", "%s 继续，按它先前看到的情况行动。", r.name(1))
	r.resume(bo)
}

func takeOverAt(stop probe.Stop) func(*run) {
	return func(r *run) {
		r.harm(r.hold(0, "Ann", afterReading), labapi.DoCrash)
		r.say("The holder is dead. We wait until its time is up.", "持锁者死了。我们等它的期限过去。")
		r.sleep(r.lease + leaseMargin)
		race(r, stop, takeoverPause)
		r.outcome.Progress = Resumes // unless the run finds otherwise as it finishes
	}
}
