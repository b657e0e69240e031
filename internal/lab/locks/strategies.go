package locks

import (
	"context"
	"strings"

	"hongbao/envelope"
	"hongbao/lockclient"
)

// A Lock keeps other payers out. A new one is made for each try at a claim.
type Lock interface {
	Acquire(ctx context.Context) error
	Release(ctx context.Context) error
}

// A Guarded lock adds checks to the write. If one fails, nothing is written, and the claim starts again.
type Guarded interface {
	Guards(fund Reading) []lockclient.Op
}

// A Reading says which fund a payer read.
type Reading struct {
	Path    string
	Version int32
}

// The stores that a lock may need beside ZooKeeper.
const (
	Redis    = "redis"
	Postgres = "postgres"
)

// A Strategy is a way to pay an envelope.
type Strategy struct {
	Name     string
	Needs    string // Redis, Postgres or nothing
	Lockless bool   // it has no holder
	Exercise bool   // homework, which the matrix leaves out
	New      func(*Kit) Lock
	EN, ZH   string // what the lock is, in a line
}

// Strategies lists the locks from the weakest to the strongest, and then the homework.
var Strategies = []Strategy{
	{Name: "local", New: newLocal, EN: "a mutex, and a copy of the fund, in each replica", ZH: "每个副本各有一把互斥锁和一份余额"},
	{Name: "none", New: newNone, Lockless: true, EN: "one shared fund, and no lock", ZH: "共用一份余额，没有锁"},
	{Name: "sql-row", New: newSQLRow, Needs: Postgres, EN: "SELECT … FOR UPDATE in PostgreSQL",
		ZH: "PostgreSQL 的 SELECT … FOR UPDATE"},
	{Name: "redis-setnx", New: newRedisSetNX, Needs: Redis, EN: "SETNX, and DEL", ZH: "SETNX 加锁，DEL 解锁"},
	{Name: "redis-expire", New: newRedisExpire, Needs: Redis, EN: "SETNX, then EXPIRE", ZH: "先 SETNX，再 EXPIRE"},
	{Name: "redis-timestamp", New: newRedisTimestamp, Needs: Redis,
		EN: "the value is a deadline; a waiter deletes a stale key", ZH: "值是截止时间，等待者删除过期的键"},
	{Name: "redis-getset", New: newRedisGetSet, Needs: Redis, EN: "the value is a deadline; the takeover uses GETSET",
		ZH: "值是截止时间，用 GETSET 接管"},
	{Name: "redis-token", New: newRedisToken, Needs: Redis, EN: "SET NX PX, and only the owner deletes",
		ZH: "SET NX PX，只有主人才能删除"},
	{Name: "redis-fenced", New: newRedisFenced, Needs: Redis, EN: "a lease, with a rising number that the fund checks",
		ZH: "租约锁，加上由余额检查的隔离令牌"},
	{Name: "zk-persistent", New: newZKPersistent, EN: "one persistent node", ZH: "一个持久节点"},
	{Name: "zk-ephemeral", New: newZKEphemeral, EN: "one ephemeral node", ZH: "一个临时节点"},
	{Name: "zk-queue", New: newZKQueue, EN: "a queue of ephemeral sequential nodes", ZH: "临时顺序节点排队"},
	{Name: "zk-fenced", New: newZKFenced, EN: "the queue, and the write names the lock node", ZH: "排队，并在写入时带上锁节点"},
	{Name: "cas", New: newCAS, Lockless: true, EN: "no lock; a versioned write, retried", ZH: "没有锁，带版本号写入，失败重试"},
	{Name: envelope.Batched, EN: "the lock turn: fenced, batched, and it evicts a stuck holder",
		ZH: "批量锁：带隔离，成批发放，赶走卡住的持锁者"},

	{Name: "exercise-1", New: newExercise1, Exercise: true, Needs: Redis, EN: "homework: look, then take",
		ZH: "练习：先看再拿"},
	{Name: "exercise-2", New: newExercise2, Exercise: true, EN: "homework: whose lock is it?", ZH: "练习：这是谁的锁？"},
	{Name: "exercise-3", New: newExercise3, Exercise: true, EN: "homework: a fence with a hole", ZH: "练习：有漏洞的隔离"},
}

// Find returns the strategy with a name, as typed. The error is an [envelope.FieldError].
func Find(name string) (Strategy, error) {
	var names []string
	for _, strategy := range Strategies {
		if strings.EqualFold(strategy.Name, strings.TrimSpace(name)) {
			return strategy, nil
		}
		names = append(names, strategy.Name)
	}
	return Strategy{}, envelope.Invalid("strategy", "%.40q is unknown; use one of %s", name, strings.Join(names, ", "))
}
