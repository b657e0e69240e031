package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"
)

// A board holds the latest value, as JSON, of each thing that pages show.
type board struct {
	mu      sync.RWMutex
	version uint64
	entries map[string]entry
	changed chan struct{} // closed and replaced at each change
}

type entry struct {
	operator []byte
	guest    []byte // nil if guests may not see it
	version  uint64
}

// A guarded is a value of which guests see only a part.
type guarded struct{ operator, guest any }

func newBoard() *board { return &board{entries: map[string]entry{}, changed: make(chan struct{})} }

// showAll sets entries that anyone may see, as one change. It drops those of envelopes that are not among them.
func (b *board) showAll(values map[string]any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.entries, func(key string, _ entry) bool {
		return strings.HasPrefix(key, "envelope/") && values[key] == nil
	})
	for key, value := range values {
		if parts, ok := value.(guarded); ok {
			b.set(key, encode(key, parts.operator), encode(key, parts.guest))
		} else {
			encoded := encode(key, value)
			b.set(key, encoded, encoded)
		}
	}
}

// show sets one entry.
func (b *board) show(key string, value any, toGuests bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if encoded := encode(key, value); toGuests {
		b.set(key, encoded, encoded)
	} else {
		b.set(key, encoded, nil)
	}
}

func encode(key string, value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("the board's entry %q has no JSON form: %v", key, err))
	}
	return encoded
}

func (b *board) set(key string, operator, guest []byte) {
	if bytes.Equal(operator, b.entries[key].operator) {
		return
	}
	b.version++
	b.entries[key] = entry{operator, guest, b.version}
	close(b.changed)
	b.changed = make(chan struct{})
}

// since returns one JSON object of the entries that changed after a version, the
// version to ask with next, and a channel that is closed when it is worth asking.
func (b *board) since(version uint64, operator bool) (object []byte, next uint64, changed <-chan struct{}) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	object = []byte{'{'}
	for key, entry := range b.entries {
		value := entry.guest
		if operator {
			value = entry.operator
		}
		if entry.version > version && value != nil {
			object = append(fmt.Appendf(object, "%q:", key), value...)
			object = append(object, ',')
		}
	}
	return append(bytes.TrimSuffix(object, []byte{','}), '}'), b.version, b.changed
}
