package report

import (
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/sim/internal/result"
)

type palette bool

const plain palette = false

// Parameters of the terminal's escape sequence for styles.
const (
	bold   = "1"
	dim    = "2"
	red    = "1;31"
	green  = "32"
	yellow = "33"
)

// paletteFor follows no-color.org.
func paletteFor(w io.Writer) palette {
	file, ok := w.(interface{ Fd() uintptr })
	if !ok || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return plain
	}
	_, err := unix.IoctlGetTermios(int(file.Fd()), unix.TCGETS)
	return err == nil
}

func (p palette) paint(style, text string) string {
	if p == plain {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (p palette) outcome(o result.Outcome) string {
	style := red
	switch o {
	case result.Pass:
		style = green
	case result.Skip, result.Known:
		style = yellow
	}
	return p.paint(style, strings.ToUpper(string(o)))
}
