package cause

import (
	"fmt"
	"os"
)

var debugging = os.Getenv("CAUSE_DEBUG") != ""

func debug(t *trial) {
	if !debugging || t.run == nil {
		return
	}
	x := t.suspects[0]
	src := ""
	if x.source != nil {
		src = fmt.Sprint(x.source.variation)
	}
	f := ""
	if t.run.failure() != nil {
		f = t.run.failure().Error()
	}
	fmt.Fprintf(os.Stderr, "  try r=%d g=%d n=%d %s %s:%s @%d made=%v undo=%v [%.60s] -> %v[%.60s] %s %.100s\n", t.relief, x.ground, len(t.suspects), x.process, x.Item.Node, x.Item, x.From, x.write != nil, x.undoes, x.Wrong.Text(x.Fields), x.Right.Exists(), x.Right.Text(x.Fields), src, f)
}

func debugf(format string, args ...any) {
	if debugging {
		fmt.Fprintf(os.Stderr, format+"\n", args...)
	}
}
