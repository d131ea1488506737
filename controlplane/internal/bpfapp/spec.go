package bpfapp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/datapath/apps"
)

// LastPriority is the default.
const LastPriority = 1000

// Code leaves out all that can change with no reload.
func (s Spec) Code() apps.Code {
	code := apps.Code{Bytecode: s.Bytecode, Globals: s.Globals}
	for _, p := range s.Programs {
		code.Programs = append(code.Programs, p.Program)
	}
	slices.SortFunc(code.Programs, func(a, b apps.Program) int { return strings.Compare(a.Name, b.Name) })
	return code
}

// Check says why nothing of the application may be loaded. Links are judged one by one.
func (s Spec) Check() error {
	switch {
	case s.Bytecode == "":
		return errors.New("it names no bytecode")
	case len(s.Programs) == 0:
		return errors.New("it names no program")
	}
	for i, p := range s.Programs {
		switch {
		case slices.ContainsFunc(s.Programs[:i], func(o Program) bool { return o.Name == p.Name }):
			return fmt.Errorf("program %s is listed twice", p.Name)
		case s.Namespace != "" && !p.Type.Network() && !p.Type.UserSpace():
			return fmt.Errorf("program %s: a namespaced application cannot have type %s", p.Name, p.Type)
		case p.Function != "" && !p.Type.Trampoline():
			return fmt.Errorf("program %s: type %s is not loaded for a function", p.Name, p.Type)
		}
	}
	return nil
}

// CheckLink says why a link of the application can be attached nowhere.
func (s Spec) CheckLink(t apps.Type, l Link) error {
	kprobe, tc := t == apps.Kprobe || t == apps.Kretprobe, t == apps.TC || t == apps.TCX
	for _, field := range []struct {
		name                   string
		given, allowed, needed bool
	}{
		{"pods", l.Pods != nil, t.Network() || t.UserSpace(), false},
		{"interfaces", len(l.Interfaces) > 0, t.Network(), t.Network()},
		{"direction", l.Direction != "", tc, tc},
		{"priority", l.Priority != nil, t.Network(), false},
		{"proceedOn", len(l.ProceedOn) > 0, t == apps.XDP || t == apps.TC, false},
		{"tracepoint", l.Tracepoint != "", t == apps.Tracepoint, t == apps.Tracepoint},
		{"target", l.Target != "", t.UserSpace(), t.UserSpace()},
		{"function", l.Function != "", kprobe || t.UserSpace(), kprobe || t.UserSpace() && l.Offset == 0},
		{"offset", l.Offset != 0, t == apps.Kprobe || t.UserSpace(), false},
	} {
		if field.given && !field.allowed {
			return fmt.Errorf("type %s takes no %s", t, field.name)
		}
		if field.needed && !field.given {
			return fmt.Errorf("type %s needs %s", t, field.name)
		}
	}
	if s.Namespace != "" && l.Pods == nil {
		return errors.New("a namespaced application reaches only pods")
	}
	if p := l.Priority; p != nil && (*p < 0 || *p > LastPriority) {
		return fmt.Errorf("priority %d is outside 0 to %d", *p, LastPriority)
	}
	_, err := apps.ProceedMask(t, l.ProceedOn)
	return err
}
