package locktest_test

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"hongbao/internal/testbed"
)

// These checks speak the protocol by hand, to see what the client library hides.

const (
	opCreate     = 1
	opExists     = 3
	opGetData    = 4
	opSetData    = 5
	opPing       = 11
	opChildren   = 12
	opSetWatches = 101
	opClose      = -11
)

type hello struct {
	seenZxid, session int64
	timeout           time.Duration
	password          string
}

type rawClient struct {
	scene
	socket  net.Conn
	granted *hello // nil if the server hung up
}

func (s scene) dial(h hello) rawClient {
	socket, err := net.Dial("tcp", s.server.Addr())
	s.is(err, nil)
	s.Cleanup(func() { socket.Close() })
	c := rawClient{scene: s, socket: socket}
	c.send(0, h.seenZxid, int(h.timeout.Milliseconds()), h.session,
		h.password+strings.Repeat("\x00", 16-len(h.password)))
	if reply := c.receive(); reply != nil {
		c.granted = &hello{
			timeout:  time.Duration(binary.BigEndian.Uint32(reply[4:])) * time.Millisecond,
			session:  int64(binary.BigEndian.Uint64(reply[8:])),
			password: string(reply[20:36]),
		}
	}
	return c
}

func (c rawClient) send(fields ...any) {
	message := make([]byte, 4)
	for _, field := range fields {
		switch v := field.(type) {
		case int:
			message = binary.BigEndian.AppendUint32(message, uint32(v))
		case string:
			message = append(binary.BigEndian.AppendUint32(message, uint32(len(v))), v...)
		default:
			message, _ = binary.Append(message, binary.BigEndian, v)
		}
	}
	binary.BigEndian.PutUint32(message, uint32(len(message)-4))
	_, _ = c.socket.Write(message) // a refusal shows in receive
}

// receive returns nil if the server hangs up.
func (c rawClient) receive() []byte {
	c.Helper()
	c.is(c.socket.SetReadDeadline(time.Now().Add(time.Minute)), nil)
	var size uint32
	if err := binary.Read(c.socket, binary.BigEndian, &size); err != nil {
		c.equal(os.IsTimeout(err), false)
		return nil
	}
	message := make([]byte, size)
	_, err := io.ReadFull(c.socket, message)
	c.is(err, nil)
	return message
}

// call returns the events that arrive before the reply.
func (c rawClient) call(op int, fields ...any) []string {
	c.Helper()
	c.send(append([]any{1, op}, fields...)...)
	events := []string{}
	for {
		message := c.receive()
		c.equal(message != nil, true)
		if int32(binary.BigEndian.Uint32(message)) != -1 {
			return events
		}
		kind := zk.EventType(binary.BigEndian.Uint32(message[16:]))
		events = append(events,
			strings.TrimPrefix(kind.String(), "EventNode")+strings.TrimPrefix(string(message[28:]), c.root))
	}
}

func (c rawClient) createEphemeral(path string) {
	c.call(opCreate, c.root+path, "", 1, zk.PermAll, "world", "anyone", zk.FlagEphemeral)
}

func watchesFireOnce(s scene) {
	c := s.dial(hello{timeout: 20 * tick})
	c.call(opExists, s.root+"/a", true)
	c.call(opGetData, s.root+"/b", true) // sets no watch, since the node is missing
	c.call(opChildren, s.root, true)
	s.create("/a", 0)
	s.create("/b", 0)
	s.set("/a", "unwatched")
	s.equal(c.call(opGetData, s.root+"/a", true), []string{"Created/a", "ChildrenChanged"})

	c.call(opExists, s.root+"/a", true)
	c.call(opGetData, s.root+"/b", true)
	c.call(opChildren, s.root+"/b", true)
	s.set("/a", "1")
	s.set("/a", "2")
	s.is(s.conn.Delete(s.root+"/b", -1), nil)
	s.equal(c.call(opPing), []string{"DataChanged/a", "Deleted/b"})
}

func watchesSurviveAReconnection(s scene) {
	for _, path := range []string{"/changed", "/deleted", "/same"} {
		s.create(path, 0)
	}
	seen := s.stat("/same").Czxid
	s.set("/changed", "x")
	s.is(s.conn.Delete(s.root+"/deleted", -1), nil)
	s.create("/created", 0)

	c := s.dial(hello{timeout: 20 * tick, seenZxid: seen})
	events := c.call(opSetWatches, seen,
		3, s.root+"/changed", s.root+"/deleted", s.root+"/same",
		2, s.root+"/created", s.root+"/later",
		2, s.root, s.root+"/same")
	s.equal(events, []string{"DataChanged/changed", "Deleted/deleted", "Created/created", "ChildrenChanged"})
	s.set("/same", "x")
	s.create("/later", 0)
	s.create("/same/child", 0)
	s.equal(c.call(opPing), []string{"DataChanged/same", "Created/later", "ChildrenChanged/same"})
}

func timeoutsAreClamped(s scene) {
	for asked, want := range map[time.Duration]time.Duration{time.Millisecond: 2 * tick, 7 * tick: 7 * tick,
		time.Hour: 20 * tick} {
		s.equal(s.dial(hello{timeout: asked}).granted.timeout, want)
	}
}

func sessionsResume(s scene) {
	first := s.dial(hello{timeout: 20 * tick})
	first.createEphemeral("/e")
	second := s.dial(*first.granted)
	s.equal(*second.granted, *first.granted)
	s.equal(first.receive() == nil, true)
	s.equal(s.stat("/e").EphemeralOwner, first.granted.session)

	stranger := s.dial(hello{timeout: 20 * tick, session: first.granted.session, password: "wrong"})
	s.equal(stranger.granted.session, 0)
	s.dial(*first.granted).call(opClose)
	s.equal(s.children(), []string{})
}

func sessionsExpire(s scene) {
	c := s.dial(hello{timeout: 3 * tick})
	c.createEphemeral("/e")
	var lastPing time.Time
	for range 8 { // pings keep it for longer than its timeout
		time.Sleep(tick / 2)
		lastPing = time.Now()
		c.call(opPing)
	}
	testbed.Eventually(s, "the node goes", func() bool { return len(s.children()) == 0 })
	s.equal(time.Since(lastPing) > 3*tick-10*time.Millisecond, true)
	s.equal(c.receive() == nil, true)
	s.equal(s.dial(*c.granted).granted.session, 0)
}

func clientFromTheFuture(s scene) {
	s.equal(s.dial(hello{timeout: 20 * tick, seenZxid: s.stat("").Czxid + 1000}).granted == nil, true)
}

func sizeLimit(s scene) {
	const limit = 1<<20 - 1
	room := limit - 20 - len(s.root) // the header, two lengths and the version
	c := s.dial(hello{timeout: 20 * tick})
	c.call(opSetData, s.root, strings.Repeat("x", room), -1)
	c.send(1, opSetData, s.root, strings.Repeat("x", room+1), -1)
	s.equal(c.receive() == nil, true)
	s.equal(s.stat("").DataLength, room)
}

func slowClient(s scene) {
	s.set("", strings.Repeat("x", 1_000_000))
	slow := s.dial(hello{timeout: 20 * tick})
	slow.call(opChildren, s.root, true)
	for range 50 { // far more than the sockets hold
		slow.send(1, opGetData, s.root, true)
	}
	for range 50 {
		s.create("/n-", zk.FlagSequence)
	}
	s.equal(len(s.children()), 50)
}
