package report

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable spells out the control characters and invalid bytes of what a program
// wrote, as Go does. Newlines and tabs stay.
func Printable(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if r == utf8.RuneError && size == 1 || !unicode.IsGraphic(r) && r != '\n' && r != '\t' {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		b.WriteString(char)
		text = text[size:]
	}
	return b.String()
}
