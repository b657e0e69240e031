package main

import (
	"fmt"
	"io"
	"os"
)

// A historyFile is opened at once, so that a bad path costs no run, but emptied only
// when the run begins, so that a failed start costs no earlier history.
type historyFile struct {
	file   *os.File // nil if none was asked for
	unused bool     // we made it, and it is still empty
}

func openHistory(path string) (*historyFile, error) {
	if path == "" {
		return &historyFile{}, nil
	}
	_, missing := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, usageError(
			fmt.Errorf("--history: %w; name a file in a folder that exists and that you may write to", err))
	}
	return &historyFile{file, missing != nil}, nil
}

func (h *historyFile) writer() io.Writer {
	if h.file == nil {
		return nil
	}
	return h.file
}

func (h *historyFile) begin() {
	h.unused = false
	_ = h.file.Truncate(0) // a pipe needs none
}

func (h *historyFile) close() {
	_ = h.file.Close()
	if h.unused {
		_ = os.Remove(h.file.Name())
	}
}
