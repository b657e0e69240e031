package locks

import (
	"embed"
	"path"
	"reflect"
	"runtime"
	"strings"

	"hongbao/envelope/teller"
)

//go:embed *.go
var sources embed.FS

// Where the sources lie, from the module's root.
const (
	locksDir  = "internal/lab/locks"
	tellerDir = "envelope/teller"
)

// Source returns the text of a file that an event or [Strategy.File] names, or "".
func Source(file string) string {
	files := sources
	if path.Dir(file) == tellerDir {
		files = teller.Source
	}
	text, _ := files.ReadFile(path.Base(file))
	return string(text)
}

// File names the strategy's source.
func (s Strategy) File() string {
	if s.New == nil {
		return tellerDir + "/turn.go"
	}
	constructor := runtime.FuncForPC(reflect.ValueOf(s.New).Pointer())
	file, _ := constructor.FileLine(constructor.Entry())
	return locksDir + "/" + path.Base(file)
}

// caller returns the line of the lock, the shared routine or the lock turn that led to this call.
func caller() (file string, line int) {
	var stack [16]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(2, stack[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		name := path.Base(frame.File)
		switch {
		case strings.Contains(frame.Function, locksDir+".") && !strings.HasPrefix(name, "kit"):
			return locksDir + "/" + name, frame.Line
		case strings.Contains(frame.Function, tellerDir+".") && !strings.HasSuffix(frame.Function, ".step") && !strings.HasSuffix(frame.Function, ".onLockEvent"):
			return tellerDir + "/" + name, frame.Line
		}
	}
	return "", 0
}
