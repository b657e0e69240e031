package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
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
	json    []byte
	version uint64
	public  bool
}

func newBoard() *board { return &board{entries: map[string]entry{}, changed: make(chan struct{})} }

// showAll replaces all the entries that anyone may see, as one change.
func (b *board) showAll(values map[string]any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.entries, func(key string, old entry) bool { return old.public && values[key] == nil })
	for key, value := range values {
		b.set(key, value, true)
	}
}

// showOperator sets an entry that only an operator may see.
func (b *board) showOperator(key string, value any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.set(key, value, false)
}

func (b *board) set(key string, value any, public bool) {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("the board's entry %q has no JSON form: %v", key, err))
	}
	if bytes.Equal(encoded, b.entries[key].json) {
		return
	}
	b.version++
	b.entries[key] = entry{encoded, b.version, public}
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
		if entry.version > version && (entry.public || operator) {
			object = append(fmt.Appendf(object, "%q:", key), entry.json...)
			object = append(object, ',')
		}
	}
	return append(bytes.TrimSuffix(object, []byte{','}), '}'), b.version, b.changed
}
