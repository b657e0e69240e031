package lesson

import (
	"strconv"
	"time"

	"hongbao/internal/lab/replica/probe"
)

// Side trips to what a database would do.

var casLesson = Lesson{
	Name: "cas", Track: Side,
	Title: text("No lock, and a version", "不用锁，用版本号"),
	Intro: text("Nobody locks. A write names the version of the fund that was read, and is refused if the fund has "+
		"changed since. The loser reads again and retries.",
		"谁也不加锁。写入时带上读到的余额版本号，如果余额已经变了就被拒绝。输家重新读取，再试一次。"),
	Question: text("The crowd grows from 3 to 12. What happens to the wasted writes per claim?",
		"人数从 3 增加到 12。平均每个请求白做的写入会怎样？"),
	Choices: []Text{text("They stay about the same", "大致不变"), text("They grow with the crowd", "随人数增长"),
		text("The envelope overpays", "红包会多发")},
	Moral: text("A version is a fence with no lock: always exact, and nobody waits for a dead holder. "+
		"But each round has one winner, and everyone else's work is thrown away. "+
		"A lock in front of a fence is there to save work, not money.",
		"版本号就是没有锁的隔离：永远分毫不差，也不用等死去的持锁者。但每一轮只有一个赢家，其他人的工作全部作废。隔离前面的那把锁，省的是工作量，而不是钱。"),
	Closing: text("What does a database's own lock do when its holder dies?", "数据库自己的锁，在持锁者死掉时会怎样？"),
	acts: []script{
		{title: text("A crowd of 3", "3 个人"), strategy: "cas", shares: 3, work: casWork, play: countWaste},
		{title: text("A crowd of 12", "12 个人"), strategy: "cas", shares: 12, work: casWork, play: countWaste},
	},
	answer: func(o []Outcome) int {
		exact, grew := o[0].Money == Exact && o[1].Money == Exact, o[1].Figure("wasted") > 1.5*o[0].Figure("wasted")
		return firstTrue(exact && !grew, exact && grew, !exact)
	},
	expected: 1,
}

const casWork = 50 * time.Millisecond

func countWaste(r *run) {
	r.say("Everybody reads the same fund before anybody writes.", "所有人都先读到同一份余额，然后才有人写。")
	for i := range int(r.shares) {
		u := r.hold(i, "u"+strconv.Itoa(i+1), afterReading)
		if r.shares > MinReplicas {
			u.shows = []probe.Kind{}
		}
	}
	r.finish()
	r.figure("wasted", text("wasted writes per claim", "平均每个请求白做的写入"),
		float64(r.count(probe.Refused, 0))/float64(r.shares))
}

var rowLesson = Lesson{
	Name: "sql-row", Track: Side,
	Title: text("A row lock", "行锁"),
	Intro: text("SELECT … FOR UPDATE locks a row in PostgreSQL until the transaction ends, or its connection "+
		"closes. There is no lease.",
		"SELECT … FOR UPDATE 会锁住 PostgreSQL 里的一行，直到事务结束或连接关闭。没有租约。"),
	Question: text("One holder crashes, and another freezes. When do payouts resume?", "一个持锁者崩溃，另一个冻结。什么时候恢复发放？"),
	Choices: []Text{
		text("Without the holder, both times", "两次都不用等持锁者"),
		text("After the crash at once; after the freeze only when it thaws", "崩溃后立刻恢复；冻结则要等它解冻"),
		text("Never, after the crash", "崩溃之后再也不会"),
	},
	Moral: text("A closed connection is proof, not a guess, so nothing is taken from a holder that lives. "+
		"Keep the fund in that row too, and the lock is its own fence: a lost transaction can't write. "+
		"The same goes for a Lua script in Redis, and for the lock turn's one write in ZooKeeper.",
		"连接关闭是证据而不是猜测，所以活着的持锁者不会被夺走锁。如果把余额也放在这一行里，锁本身就是隔离：丢掉的事务写不了任何东西。Redis 的 Lua 脚本、批量锁在 ZooKeeper 里的那一次写入，也是同样的道理。"),
	Closing: text("Your turn: would a lock of your own pass the judge?", "轮到你了：你自己写的锁能通过裁判吗？"),
	acts: []script{
		{title: text("The holder crashes", "持锁者崩溃"), strategy: "sql-row", lanes: 2, play: crashAt(afterReading)},
		{title: text("The holder freezes", "持锁者冻结"), strategy: "sql-row", lanes: 2, play: freezeHolder},
	},
	answer: func(o []Outcome) int {
		crash, freeze := o[0].Progress, o[1].Progress
		return firstTrue(crash == Resumes && freeze == Resumes, crash == Resumes && freeze == Waits, crash == Stuck)
	},
	expected: 1,
}
