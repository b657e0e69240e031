package lesson

import (
	"strings"

	"hongbao/internal/lab/replica/probe"
)

// narrate puts an event into a few words for its lane, and into a sentence.
func narrate(e probe.Event) (label, sentence Text) {
	switch e.Kind {
	case probe.Asked:
		return text("%s asks", "%s 来抢", e.User), text("%s asks %s for a share.", "%s 向 %s 抢红包。", e.User, e.Replica)
	case probe.Call:
		call := strings.TrimSpace(e.Op + " " + e.Detail)
		return text("%s → %s", "%s → %s", e.Op, e.Result),
			text("%s calls %s → %s", "%s 调用 %s → %s", e.Replica, call, e.Result)
	case probe.Waiting:
		if e.Detail == "" {
			return text("waits", "等待"), text("%s finds the lock taken, and waits.", "%s 发现锁被占用，于是等待。", e.Replica)
		}
		return text("watches %s", "监听 %s", e.Result),
			text("%s watches the node %s, which is %s's.", "%s 监听节点 %s，它属于 %s。", e.Replica, e.Detail, e.Result)
	case probe.Woke:
		return text("wakes", "被唤醒"), text("%s is woken by its watch.", "%s 被监听事件唤醒。", e.Replica)
	case probe.Evicted:
		return text("evicts %s", "赶走 %s", e.Detail),
			text("%s deletes %s, which has been at the head for too long.", "%s 删除了在队首停留太久的 %s。", e.Replica, e.Detail)
	case probe.Locked:
		return text("has the lock", "拿到锁"), text("%s has the lock.", "%s 拿到了锁。", e.Replica)
	case probe.Read:
		return text("reads %s", "读到 %s", e.Fund.RemainingCents),
			text("%s reads the fund: %s left.", "%s 读取余额：还剩 %s 元。", e.Replica, e.Fund.RemainingCents)
	case probe.Wrote:
		return text("pays %s", "发出 %s", e.Cents), payment(e)
	case probe.Refused:
		return text("write refused", "写入被拒"),
			text("The store refuses %s's write. Nothing is paid.", "存储拒绝了 %s 的写入，一分钱也没发出。", e.Replica)
	case probe.Unlocking:
		if e.User == "" {
			return text("commits", "提交"),
				text("%s sends one write that both pays and unlocks.", "%s 发出一次写入，同时发钱并解锁。", e.Replica)
		}
		return text("unlocks", "解锁"), text("%s lets go of the lock.", "%s 释放锁。", e.Replica)
	case probe.Answered:
		return text("%s: %s", "%s：%s", e.User, e.Result),
			text("%s answers %s: %s.", "%s 答复 %s：%s。", e.Replica, e.User, e.Result)
	}
	return narrateTrouble(e)
}

func payment(e probe.Event) Text {
	if e.User == "" {
		return text("%s pays all its waiting users %s in one write, and leaves %s.",
			"%s 用一次写入向所有等待的用户发出 %s 元，余额记为 %s 元。",
			e.Replica, e.Cents, e.Fund.RemainingCents)
	}
	return text("%s pays %s %s, and writes that %s is left.", "%s 向 %s 发出 %s 元，余额记为 %s 元。", e.Replica, e.User, e.Cents,
		e.Fund.RemainingCents)
}

var sessionStates = map[string]string{"connected": "已连接", "disconnected": "已断开", "expired": "已过期"}

func narrateTrouble(e probe.Event) (label, sentence Text) {
	switch e.Kind {
	case probe.Session:
		state := sessionStates[e.Result]
		return Text{EN: "session " + e.Result, ZH: "会话" + state},
			Text{EN: e.Replica + "'s session is " + e.Result + ".", ZH: e.Replica + " 的会话" + state + "。"}
	case probe.Crashed:
		return text("CRASH", "崩溃"), text("%s crashes: its connections close, and it never takes another step.",
			"%s 崩溃了：连接全部关闭，它再也不会执行下一步。", e.Replica)
	case probe.Frozen:
		return text("FREEZE", "冻结"), text("%s freezes.", "%s 冻结了。", e.Replica)
	case probe.CutOff:
		return text("CUT OFF", "断网"), text("%s is cut off from its stores.", "%s 与存储之间的网络断了。", e.Replica)
	}
	return text("is back", "恢复"), text("%s is back.", "%s 恢复了。", e.Replica)
}
