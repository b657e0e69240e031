package lesson

import (
	"slices"
	"strconv"
	"strings"

	"hongbao/internal/lab/replica/probe"
)

// Side trips along the Redis locks.

var setnxLesson = Lesson{
	Name: "no-lease", Track: Side,
	Title: text("A lock that outlives its holder", "比持锁者活得还久的锁"),
	Intro: text("The simplest shared lock: create something that can exist only once, and delete it afterwards. "+
		"We try it with a Redis key and with a persistent ZooKeeper node.",
		"最简单的共享锁：创建一个只能存在一份的东西，用完再删掉。我们分别用 Redis 的键和 ZooKeeper 的持久节点来试。"),
	Question: text("The holder crashes. Which lock recovers?", "持锁者崩溃了。哪把锁能恢复？"),
	Choices:  []Text{text("Both", "两把都能"), text("Only ZooKeeper's", "只有 ZooKeeper 的"), text("Neither", "两把都不能")},
	Moral: text("The store makes no difference. A lock that only its holder can release is never wrong about the "+
		"money, and is stuck for ever after one crash.",
		"换哪种存储都一样。只有持锁者才能释放的锁，绝不会算错钱，但崩溃一次就永远卡死。"),
	Closing: text("Write a deadline into the lock, and let a waiter take over when it has passed. What could go wrong?",
		"把截止时间写进锁里，过期后让等待者接管。这还能出什么错？"),
	acts: []script{
		{title: text("A Redis key", "Redis 的键"), strategy: "redis-setnx", lanes: 2, play: crashAt(afterReading)},
		{title: text("A persistent node", "持久节点"), strategy: "zk-persistent", lanes: 2, play: crashAt(afterReading)},
	},
	answer: func(o []Outcome) int {
		key, node := o[0].Progress == Stuck, o[1].Progress == Stuck
		return firstTrue(!key && !node, key && !node, key && node)
	},
	expected: 2,
}

// The choices of a lesson that plays one script on two locks.
func whichOverpays(first, second Text) []Text {
	only := func(lock Text) Text { return Text{EN: "Only " + lock.EN, ZH: "只有" + lock.ZH} }
	return []Text{text("Neither", "都不会"), only(first), only(second), text("Both", "都会")}
}

func whichOverpaid(o []Outcome) int {
	first, second := o[0].Money == Overpaid, o[1].Money == Overpaid
	return firstTrue(!first && !second, !second, !first, true)
}

var takeoverLesson = Lesson{
	Name: "takeover", Track: Side,
	Title: text("Two waiters, one stale lock", "两个等待者，一把过期的锁"),
	Intro: text("The key's value is a deadline. A waiter that finds it past takes over: "+
		"with DEL and SETNX, or with GETSET, which writes a new deadline and returns the old one.",
		"键的值是一个截止时间。等待者发现它已过期就接管：或者先 DEL 再 SETNX，或者用 GETSET，即写入新的截止时间并返回旧值。"),
	Question: text("Two waiters both see that the deadline has passed. Which way overpays?", "两个等待者都看到截止时间已过。哪种做法会多发？"),
	Choices:  whichOverpays(text("DEL and SETNX", " DEL 加 SETNX"), text("GETSET", " GETSET")),
	Moral: text("The second DEL removed a fresh lock, not the stale one that it had seen. "+
		"GETSET tells the loser that it lost, though the loser has still moved the winner's deadline. "+
		"And both trust every replica's clock.",
		"第二个 DEL 删掉的是一把新锁，而不是它先前看到的那把过期锁。GETSET 能让输家知道自己输了，不过输家仍然改动了赢家的截止时间。而且两种做法都得相信每个副本的时钟。"),
	Closing: text("A waiter can delete the wrong lock. Can a holder?", "等待者会删错锁。持锁者也会吗？"),
	acts: []script{
		{title: text("DEL, then SETNX", "先 DEL 再 SETNX"), strategy: "redis-timestamp", play: takeOverAt(before("DEL"))},
		{title: text("GETSET", "GETSET"), strategy: "redis-getset", play: func(r *run) {
			takeOverAt(before("GETSET"))(r)
			events := r.catchUp()
			if i := slices.IndexFunc(events, func(e probe.Event) bool {
				return e.User == "Bo" && e.Op == "GETSET"
			}); i >= 0 {
				written, _ := strconv.ParseFloat(strings.TrimPrefix(events[i].Detail, "lock "), 64)
				replaced, _ := strconv.ParseFloat(events[i].Result, 64)
				r.figure("moved", text("ms by which the loser brought the winner's deadline forward",
					"输家把赢家的截止时间提前的毫秒数"), replaced-written)
			}
		}},
	},
	answer: whichOverpaid, expected: 1,
}

var lateUnlockLesson = Lesson{
	Name: "late-unlock", Track: Side,
	Title: text("Unlocking someone else's lock", "解开了别人的锁"),
	Intro: text("A holder has written the fund, and is slow to unlock. "+
		"Its lease runs out, and another replica takes the lock. One lock unlocks with a plain DEL; "+
		"the other deletes the key only if it holds the owner's token.",
		"持锁者写完了余额，却迟迟没有解锁。租约到期了，另一个副本拿到了锁。一把锁直接用 DEL 解锁；另一把只在键里存的是自己的令牌时才删除。"),
	Question: text("The late unlock arrives. Which lock overpays?", "迟到的解锁到了。哪把锁会多发？"),
	Choices:  whichOverpays(text("the plain DEL", "直接 DEL 的"), text("the one with a token", "带令牌的")),
	Moral: text("The late DEL freed a lock that was no longer its own, and let in a third replica beside the "+
		"second. Compare and delete, in one script, leaves another's lock alone.",
		"迟到的 DEL 释放了一把已不属于自己的锁，让第三个副本和第二个同时进了门。在同一个脚本里比较再删除，就不会动别人的锁。"),
	Closing: text("The token guards the unlock. What guards the write?", "令牌保护了解锁。那什么来保护写入？"),
	acts: []script{
		{title: text("A plain DEL", "直接 DEL"), strategy: "redis-expire", play: unlockLate},
		{title: text("Only the owner deletes", "只有主人才能删除"), strategy: "redis-token", play: unlockLate},
	},
	answer: whichOverpaid, expected: 1,
}

func unlockLate(r *run) {
	ann := r.hold(0, "Ann", beforeUnlocking)
	r.say("%s has paid Ann, and hangs before its unlock reaches Redis.", "%s 已经给 Ann 发了钱，解锁命令还没到 Redis 就卡住了。",
		r.name(0))
	r.hold(1, "Bo", afterReading)
	r.say("%s is between its read and its write. Now the late unlock arrives.", "%s 正处在读和写之间。这时迟到的解锁到了。", r.name(1))
	r.resume(ann)
	r.try(2, "Cai")
	r.say("%s goes on, well within its own lease.", "%s 继续，它自己的租约还远未到期。", r.name(1))
}

var leaseLesson = Lesson{
	Name: "lease", Track: Side,
	Title: text("It is the lease, not the store", "问题在租约，不在存储"),
	Intro: text("The best lease that Redis offers, against the same lock with a fence: "+
		"each holder draws a rising number, and the fund takes a write only from the highest that it has seen.",
		"Redis 能提供的最好的租约锁，对比加了隔离的同一把锁：每个持锁者领一个递增的隔离令牌，余额只接受它见过的最大令牌的写入。"),
	Question: text("The holder hangs past its lease, and then writes. Which lock overpays?", "持锁者卡到租约到期之后才写入。哪把锁会多发？"),
	Choices:  whichOverpays(text("the lease alone", "只靠租约的"), text("the fenced one", "带隔离的")),
	Moral: text("Neither Redis nor ZooKeeper is unsafe. A lease alone is, in either, and a fence cures it in "+
		"either. Whatever holds the data must be what turns the stale write down.",
		"不安全的既不是 Redis 也不是 ZooKeeper，而是只靠租约；在哪种存储里，隔离都能治好它。必须由保存数据的一方来拒绝过时的写入。"),
	Closing: text("If the fund checks every write, do we need the lock at all?", "既然余额会检查每一次写入，我们还需要锁吗？"),
	acts: []script{
		{title: text("A lease alone", "只靠租约"), strategy: "redis-token", lanes: 2, play: hangHolder},
		{title: text("A lease and a fence", "租约加隔离"), strategy: "redis-fenced", lanes: 2, play: hangHolder},
	},
	answer: whichOverpaid, expected: 1,
}
