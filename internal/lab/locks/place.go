package locks

import (
	"fmt"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// A Place describes where a script stands in a call: its stack, and all its variables. Two runs of one try that are at
// the same place go on alike, which is how the judge knows that a loop has come round. It is "" if that can't be told.
type Place func() string

// notePlainCalls finds the calls at which the interpreter holds nothing but variables: those that are a whole
// statement, or all of the right side of one, and are in no for loop, whose iterator is hidden.
func (s *Script) notePlainCalls(statements []syntax.Stmt) {
	for _, statement := range statements {
		var whole syntax.Expr
		switch statement := statement.(type) {
		case *syntax.DefStmt:
			s.notePlainCalls(statement.Body)
		case *syntax.WhileStmt:
			s.notePlainCalls(statement.Body)
		case *syntax.IfStmt:
			s.notePlainCalls(statement.True)
			s.notePlainCalls(statement.False)
		case *syntax.ExprStmt:
			whole = statement.X
		case *syntax.ReturnStmt:
			whole = statement.Result
		case *syntax.AssignStmt:
			if statement.Op == syntax.EQ {
				whole = statement.RHS
			}
		}
		if call, ok := whole.(*syntax.CallExpr); ok {
			s.plain[syntax.MakePosition(nil, call.Lparen.Line, call.Lparen.Col)] = true
		}
	}
}

// place is the [Place] of a try that is in acquire.
func (t *try) place() string {
	if t.acquired || t.thread.CallStackDepth() < 2 {
		return ""
	}
	var place strings.Builder
	for depth := 1; depth < t.thread.CallStackDepth(); depth++ { // 0 is the call itself
		frame := t.thread.DebugFrame(depth)
		at := frame.Position()
		if !t.script.plain[syntax.MakePosition(nil, at.Line, at.Col)] {
			return ""
		}
		fmt.Fprintf(&place, "%d:%d", at.Line, at.Col)
		for i := range frame.NumLocals() {
			if _, value := frame.Local(i); value != nil {
				fmt.Fprintf(&place, " %d=%v", i, value)
			}
		}
		place.WriteByte('\n')
	}
	for _, name := range t.globals.Keys() {
		if function, ok := t.globals[name].(*starlark.Function); !ok || function.NumFreeVars() > 0 {
			fmt.Fprintf(&place, " %v", t.globals[name])
		}
	}
	// A function as a value, or a variable that one shares, can hide anything.
	if text := place.String(); !strings.Contains(text, "<") && !strings.Contains(text, "=cell") {
		return text
	}
	return ""
}
