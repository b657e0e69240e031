package lesson

import "hongbao/internal/lab/labapi"

var localLesson = Lesson{
	Name: "local", Track: Main,
	Title: text("A mutex in each server", "每台服务器各有一把互斥锁"),
	Intro: text("One server keeps the fund in memory, behind a mutex, and never pays a cent too much. "+
		"Then the crowd grows, and we run more copies of the very same program.",
		"一台服务器把余额放在内存里，用互斥锁保护，从不多发一分钱。后来人多了，我们把同一个程序多跑几份。"),
	Question: text("The envelope holds 100.00. How much do the replicas pay together?", "红包里有 100.00 元。这些副本一共会发出多少？"),
	Choices: []Text{
		text("Exactly 100.00", "正好 100.00 元"), text("A little more", "多一点点"), text("100.00 each", "每个副本各发 100.00 元"),
	},
	Moral: text("A mutex excludes only the threads of one process. "+
		"Each replica guarded its own copy of the fund perfectly, and paid all of it.",
		"互斥锁只管得住一个进程里的线程。每个副本都把自己那份余额守得很好，然后全部发了出去。"),
	Closing: text("So keep one fund, in a store that all replicas share. Is that enough?",
		"那就只留一份余额，放在所有副本共用的存储里。这样够了吗？"),
	acts: []script{
		{title: text("One replica", "一个副本"), strategy: "local", lanes: 1, play: func(r *run) {
			r.hold(0, "Ann", afterReading)
			r.say("We stop Ann's claim between its read and its write, and send Bo to the same replica.",
				"我们让 Ann 的请求停在读和写之间，再让 Bo 来找同一个副本。")
			r.try(0, "Bo")
			r.say("Ann's claim goes on.", "Ann 的请求继续。")
		}},
		{title: text("Several replicas", "多个副本"), strategy: "local", lanes: maxReplicas, play: func(r *run) {
			r.figure("replicas", text("replicas", "副本数"), float64(len(r.lanes)))
			interleave(r)
		}},
	},
	answer: func(o []Outcome) int {
		many := o[1]
		each := float64(many.PaidCents) == float64(many.TotalCents)*many.Figure("replicas")
		return firstTrue(many.Money == Exact, many.Money == Overpaid && !each, each && o[0].Money == Exact)
	},
	expected: 2,
}

var noneLesson = Lesson{
	Name: "none", Track: Main,
	Title: text("One fund, no lock", "一份余额，没有锁"),
	Intro: text("Now there is one fund, in a shared store. "+
		"A replica reads it, draws a share, and writes back what is left.",
		"现在只有一份余额，放在共用的存储里。副本读出余额，抽一份，再把剩下的写回去。"),
	Question: text("Two replicas read the fund at the same moment, and both write. What happens?",
		"两个副本同时读了余额，然后都去写。会怎样？"),
	Choices: []Text{
		text("The store sorts it out, and the sum is exact", "存储会处理好，总数分毫不差"),
		text("One payment is forgotten, and the envelope overpays", "有一笔被忘掉，红包多发了"),
	},
	Moral: text("This is a lost update. The second write wiped out the first, so the fund forgot a payment that a "+
		"user had already got. Read, draw and write must be one step.",
		"这就是“丢失更新”。第二次写入盖掉了第一次，余额忘记了一笔已经发出去的钱。读、抽、写必须合成一步。"),
	Closing: text("We need a lock that all replicas share. Redis can hold one. What if its holder dies?",
		"我们需要一把所有副本共用的锁。Redis 可以存这把锁。可要是持锁者死了呢？"),
	acts:     []script{{title: text("Two reads, two writes", "两次读，两次写"), strategy: "none", lanes: 2, play: interleave}},
	answer:   func(o []Outcome) int { return firstTrue(o[0].Money == Exact, o[0].Money == Overpaid) },
	expected: 1,
}

var expireLesson = Lesson{
	Name: "redis-expire", Track: Main,
	Title: text("A lock with a lease", "带租约的锁"),
	Intro: text("SETNX sets a key only if it is not there, so one replica wins. "+
		"EXPIRE then gives the key a lease, so that a dead holder can't keep it for ever.",
		"SETNX 只在键不存在时才写入，所以只有一个副本能赢。接着 EXPIRE 给这个键一个租约，免得死掉的持锁者永远占着它。"),
	Question: text("The holder crashes. Do payouts resume?", "持锁者崩溃了。还能继续发吗？"),
	Choices: []Text{text("Always, after the lease", "总能，等租约一过"), text("It depends on where it crashes", "要看它在哪一步崩溃"),
		text("Never", "再也不能")},
	Moral: text("Two calls are not one step: a crash between them leaves a lock with no lease. "+
		"SET with NX and PX closes that gap, but the lease is still a guess at how long the work takes, and waiters "+
		"still poll.",
		"两次调用不是一步：在它们之间崩溃，就留下一把没有租约的锁。带 NX 和 PX 的 SET 能堵上这个缺口，但租约仍然只是对耗时的猜测，等待者也仍要轮询。"),
	Closing: text("Could the store itself notice that the holder is gone, and wake the next in line?",
		"能不能让存储自己发现持锁者不在了，再叫醒下一位？"),
	acts: []script{
		{title: text("A crash after EXPIRE", "在 EXPIRE 之后崩溃"), strategy: "redis-expire", lanes: 2,
			play: crashAt(afterReading)},
		{title: text("A crash between SETNX and EXPIRE", "在 SETNX 与 EXPIRE 之间崩溃"), strategy: "redis-expire", lanes: 2,
			play: crashAt(before("EXPIRE"))},
	},
	answer: func(o []Outcome) int {
		late, early := o[0].Progress, o[1].Progress
		return firstTrue(late == Resumes && early == Resumes, late == Resumes && early == Stuck,
			late == Stuck && early == Stuck)
	},
	expected: 1,
}

var queueLesson = Lesson{
	Name: "queue", Track: Main,
	Title: text("ZooKeeper's queue", "ZooKeeper 的排队锁"),
	Intro: text("Each replica creates a numbered node that lives only as long as its session. "+
		"The lowest number holds the lock, and each of the others watches the node just before its own.",
		"每个副本创建一个带序号的节点，节点只在它的会话期间存在。序号最小的持有锁，其余的各自监听排在自己前面的那个节点。"),
	Question: text("Bo, then Cai, line up behind the holder, and the holder crashes. Who is paid next?",
		"Bo 和 Cai 先后排在持锁者后面，这时持锁者崩溃了。下一个领到的是谁？"),
	Choices: []Text{
		text("Nobody: the lock is stuck", "没有人：锁卡死了"),
		text("Bo, once the holder's session has expired", "Bo，等持锁者的会话过期之后"),
		text("Cai", "Cai"),
	},
	Moral: text("The node and its lifetime are made in one call, so there is no gap to crash in. "+
		"When the heartbeats stop, ZooKeeper deletes the node and wakes one waiter: the next in line.",
		"节点和它的寿命由同一次调用创建，没有可供崩溃的缝隙。心跳一停，ZooKeeper 就删除节点，并且只唤醒一个等待者：排在下一位的那个。"),
	Closing: text("ZooKeeper took silence for death. What if the holder was only asleep?",
		"ZooKeeper 把沉默当成了死亡。如果持锁者只是睡着了呢？"),
	acts: []script{{title: text("The holder crashes", "持锁者崩溃"), strategy: "zk-queue", play: func(r *run) {
		ann := r.hold(0, "Ann", afterReading)
		r.say("While %s holds the lock, two more users arrive.", "%s 持锁期间，又来了两位用户。", r.name(0))
		bo := r.try(1, "Bo")
		r.try(2, "Cai")
		r.say("The holder crashes. Nobody tells ZooKeeper; the heartbeats just stop.", "持锁者崩溃了。没有人通知 ZooKeeper，只是心跳停了。")
		r.harm(ann, labapi.DoCrash)
		if r.survives(bo) {
			r.figure("place", text("Bo's place in the ledger", "Bo 在账本里的名次"), float64(bo.seq))
		}
	}}},
	answer: func(o []Outcome) int {
		return firstTrue(o[0].Progress == Stuck, o[0].Figure("place") == 1 && o[0].Money == Exact,
			o[0].Figure("place") > 1)
	},
	expected: 1,
}

var (
	frozenQuestion = text("The holder reads the fund, freezes for longer than its session, and wakes. What happens?",
		"持锁者读完余额，冻结得比会话还久，然后醒来。会怎样？")
	frozenChoices = []Text{
		text("The others wait for it, and the sum is exact", "其他人等它回来，总数分毫不差"),
		text("The others go on, and the sum is exact", "其他人继续，总数分毫不差"),
		text("The others go on, and the envelope overpays", "其他人继续，红包多发了"),
	}
)

// holderOutAnswer picks from frozenChoices.
func holderOutAnswer(o Outcome) int {
	return firstTrue(o.Money == Exact && o.Progress == Waits, o.Money == Exact && o.Progress == Resumes,
		o.Money == Overpaid)
}

var frozenLesson = Lesson{
	Name: "frozen-holder", Track: Main,
	Title: text("The holder that was only asleep", "只是睡着了的持锁者"),
	Intro: text("The same queue, the textbook recipe with nothing left out. "+
		"This time the holder does not die. It only pauses.",
		"还是那把排队锁，教科书上的做法，一步不少。这一次持锁者没有死，只是停顿了一下。"),
	Question: frozenQuestion, Choices: frozenChoices,
	Moral: text("A session is a lease too. The lock had moved on, but its old holder did not know, and the fund "+
		"took its stale write. Asking \"do I still hold it?\" first is no cure: "+
		"the pause can come right after the answer.",
		"会话也是一种租约。锁已经易主，旧的持锁者却不知道，而余额接受了它过时的写入。先问一句“我还持有锁吗”也没用：停顿可能恰好发生在得到回答之后。"),
	Closing: text("The holder can't know that it has lost the lock. Who can?", "持锁者无法知道自己已经丢了锁。那谁能知道？"),
	acts: []script{
		{title: text("A freeze between read and write", "在读和写之间冻结"), strategy: "zk-queue", lanes: 2,
			play: freezeHolder},
	},
	answer:   func(o []Outcome) int { return holderOutAnswer(o[0]) },
	expected: 2,
}

var fenceLesson = Lesson{
	Name: "fence", Track: Main,
	Title: text("The fence", "隔离"),
	Intro: text("The same queue and the same freeze, with one more line: "+
		"the write names the holder's lock node, and ZooKeeper applies it only if that node is still there.",
		"同样的排队锁，同样的冻结，只多了一行：写入时带上持锁者的锁节点，只有该节点还在，ZooKeeper 才会执行。"),
	Question: frozenQuestion, Choices: frozenChoices,
	Moral: text("Two replicas still believed that they held the lock, and it did no harm. "+
		"The store checks the hold in the same step as the write, so no pause can come between them, and no clock "+
		"matters.",
		"仍然有两个副本都以为自己持有锁，却没有造成任何损失。存储在写入的同一步里检查持锁资格，任何停顿都插不进来，也不依赖任何时钟。"),
	Closing: text("The money is safe. But what if the holder hangs while its heartbeat goes on?",
		"钱安全了。可如果持锁者卡住了，心跳却还在继续呢？"),
	acts: []script{
		{title: text("The same freeze, fenced", "同样的冻结，加上隔离"), strategy: "zk-fenced", lanes: 2, play: freezeHolder},
	},
	answer:   func(o []Outcome) int { return holderOutAnswer(o[0]) },
	expected: 1,
}
