package locks

import (
	"path"
	"reflect"
	"runtime"
	"strings"

	"hongbao"
)

// Where the sources lie, from the module's root.
const (
	locksDir  = "internal/lab/locks"
	tellerDir = "envelope/teller"
)

// Source returns the text of a file that an event or [Strategy.File] names, or "".
func Source(file string) string {
	text, _ := hongbao.Source.ReadFile(file)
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
	var stack [32]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(2, stack[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		name := path.Base(frame.File)
		switch {
		case strings.Contains(frame.Function, locksDir+".") && !strings.HasPrefix(name, "kit"):
			return locksDir + "/" + name, frame.Line
		case strings.HasSuffix(frame.Function, tellerDir+".(*desk).turn"):
			return tellerDir + "/" + name, frame.Line
		}
	}
	return "", 0
}
