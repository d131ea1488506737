package yamldoc

import (
	"fmt"
	"strings"
)

// Suggest returns ` (did you mean "x"?)` for the known word that is nearest to
// word, the first if several are, or "" if none is near.
func Suggest(word string, known []string) string {
	const longest = 100
	if word == "" || len(word) > longest {
		return ""
	}
	lower := strings.ToLower(word)
	best, limit := "", min(max(1, (len(word)+1)/3), 3)
	for _, candidate := range known {
		if candidate == word || max(len(candidate)-len(word), len(word)-len(candidate)) > limit {
			continue
		}
		// Any single letter is one edit from any other.
		if d := distance(lower, strings.ToLower(candidate)); d <= limit && d < max(len(word), len(candidate)) {
			best, limit = candidate, d-1
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}

// Unknown returns a message such as `unknown verb "craete"`, followed by a
// suggestion or else by the choices.
func Unknown(what, word string, known []string) string {
	message := "unknown " + what + " " + quoteShort(word)
	switch suggestion := Suggest(word, known); {
	case suggestion != "":
		return message + suggestion
	case len(known) == 0:
		return message + "; there are none here"
	default:
		return message + "; want one of " + strings.Join(known, ", ")
	}
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, old, row = old, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			row[j] = min(old[j], row[j-1], old[j-1]) + 1
			if a[i-1] == b[j-1] {
				row[j] = min(row[j], old[j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
