package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// fault is a sort of mutation.
type fault string

const (
	dropped fault = "dropped"
	negated fault = "negated"
	swapped fault = "swapped"
)

// site is one mutation: of the bytes from start to end of a file. A swap's first statement
// ends at firstEnd, and its second begins at secondStart.
type site struct {
	file                  string
	line                  int
	fault                 fault
	start, end            int
	firstEnd, secondStart int
}

var (
	// writeCall matches the names of calls that write a table or the API, or may.
	writeCall = regexp.MustCompile(`(?i)^(put|delete|create|update|ensure|remove|write|prune)\w*$`)
	// logCall matches those that only log.
	logCall = regexp.MustCompile(`^(Debug|Info|Warn|Error)f?$`)
)

// sitesIn returns every mutation of a file, but for those in code that only a bug switch reaches.
func sitesIn(file string, source []byte) (sites []site, err error) {
	positions := token.NewFileSet()
	tree, err := parser.ParseFile(positions, file, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	offset := func(p token.Pos) int { return positions.Position(p).Offset }
	at := func(f fault, first, last ast.Node) site {
		return site{file, positions.Position(first.Pos()).Line, f, offset(first.Pos()), offset(last.End()), offset(first.End()), offset(last.Pos())}
	}
	inList := func(list []ast.Stmt) {
		for i, statement := range list {
			if canDrop(statement) {
				sites = append(sites, at(dropped, statement, statement))
			}
			if i > 0 && isWrite(list[i-1]) && isWrite(statement) {
				sites = append(sites, at(swapped, list[i-1], statement))
			}
		}
	}
	ast.Inspect(tree, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.IfStmt:
			if readsSwitch(node.Cond) {
				return false
			}
			sites = append(sites, at(negated, node.Cond, node.Cond))
		case *ast.CaseClause:
			if slices.ContainsFunc(node.List, readsSwitch) {
				return false
			}
			inList(node.Body)
		case *ast.BlockStmt:
			inList(node.List)
		}
		return true
	})
	return sites, nil
}

func readsSwitch(e ast.Expr) bool {
	return calls(e, func(name string, _ bool) bool { return name == "On" }) && mentions(e, "Bug")
}

func mentions(node ast.Node, prefix string) bool {
	for inner := range ast.Preorder(node) {
		if name, ok := inner.(*ast.Ident); ok && strings.HasPrefix(name.Name, prefix) {
			return true
		}
	}
	return false
}

// calls reports whether a node calls a function or a method whose name matches.
func calls(node ast.Node, matches func(name string, isMethod bool) bool) bool {
	for inner := range ast.Preorder(node) {
		call, ok := inner.(*ast.CallExpr)
		if !ok {
			continue
		}
		if method, ok := call.Fun.(*ast.SelectorExpr); ok && matches(method.Sel.Name, true) {
			return true
		}
		if function, ok := call.Fun.(*ast.Ident); ok && matches(function.Name, false) {
			return true
		}
	}
	return false
}

// canDrop is true of the statements without which a function still compiles, and that do more than log.
func canDrop(statement ast.Stmt) bool {
	switch statement := statement.(type) {
	case *ast.ExprStmt:
		return !calls(statement, func(name string, isMethod bool) bool { return isMethod && logCall.MatchString(name) || name == "panic" })
	case *ast.AssignStmt:
		return statement.Tok != token.DEFINE
	case *ast.IncDecStmt:
		return true
	}
	return false
}

// isWrite is true of a statement that writes and declares nothing, so that it can move.
func isWrite(statement ast.Stmt) bool {
	switch statement := statement.(type) {
	case *ast.IfStmt:
		if readsSwitch(statement.Cond) {
			return false
		}
	case *ast.RangeStmt:
	default:
		if !canDrop(statement) {
			return false
		}
	}
	return calls(statement, func(name string, _ bool) bool { return name != "delete" && writeCall.MatchString(name) })
}

func (s site) overlaps(other site) bool {
	return s.file == other.file && s.start < other.end && other.start < s.end
}

// guarded returns what takes the site's place: code that has the fault if the mutant of that number is on.
func (s site) guarded(source []byte, number int) string {
	on, whole := fmt.Sprintf("mutantOn(%d)", number), source[s.start:s.end]
	switch s.fault {
	case dropped:
		return fmt.Sprintf("if !%s { %s }", on, whole)
	case negated:
		return fmt.Sprintf("(%s) != %s", whole, on)
	}
	return fmt.Sprintf("if %s { %s; %s } else { %s }", on, source[s.secondStart:s.end], source[s.start:s.firstEnd], whole)
}
