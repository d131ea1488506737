package yamldoc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on one file.
const (
	// MaxFileSize is in bytes.
	MaxFileSize = 4 << 20
	// MaxDepth is how deep lists and maps may nest.
	MaxDepth = 64
	// MaxAliasExpansion is how many values all aliases together may stand for.
	// Long text counts as one value for every 64 bytes.
	MaxAliasExpansion = 1_000_000
	// MaxBlanks is the longest run of spaces and tabs.
	MaxBlanks = 512
)

// ReadFile parses a file.
func ReadFile(path string) ([]*Value, error) {
	data, err := ReadLimited(path, MaxFileSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// ReadLimited reads a regular file, but stops one byte past limit, so that the
// caller can tell that there is more.
func ReadLimited(path string, limit int64) ([]byte, error) {
	data, err := readRegular(path, limit+1)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return data, nil
}

func readRegular(path string, most int64) ([]byte, error) {
	// Opening a pipe would wait for a writer, so look first.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, most))
}

// source is a file, both as it was written and as the scanner gets it. Every
// character has the same line and column in both.
type source struct {
	// written has a line feed at the end of each line.
	written []rune
	lines   []sourceLine
	scanned string
}

type sourceLine struct {
	// start and end are offsets in written.
	start, end int
	scanned    string
	// tabbed is set if there is a tab in the indentation.
	tabbed bool
}

// from returns the file as written, from a place on.
func (s *source) from(at Pos) []rune {
	return s.written[min(s.line(at).start+max(at.Column-1, 0), len(s.written)):]
}

func (s *source) line(at Pos) sourceLine { return s.lines[min(max(at.Line, 1), len(s.lines))-1] }

// blanks takes in the no-break spaces of text that was pasted from a web page.
const blanks = " \t\u00a0\u202f"

var (
	lineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// The scanner miscounts columns after a tab.
	onlySpaces = strings.NewReplacer("\t", " ", "\u00a0", " ", "\u202f", " ")
)

func prepare(file string, data []byte) (*source, error) {
	at := Pos{file, 1, 1}
	if len(data) > MaxFileSize {
		return nil, at.Errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	if isUTF16(data) {
		return nil, at.Errorf("the file is UTF-16; save it as UTF-8")
	}
	src := &source{written: make([]rune, 0, len(data)+1)}
	var out strings.Builder
	previous := ""
	for text := range strings.SplitSeq(strings.TrimSuffix(lineFeeds.Replace(string(data)), "\n"), "\n") {
		// Files joined with cat have a byte order mark in the middle.
		text = strings.TrimPrefix(text, "\ufeff")
		spaced := strings.TrimRight(onlySpaces.Replace(withVisibleStart(text, previous)), " ")
		if err := checkCharacters(spaced, at); err != nil {
			return nil, err
		}
		line := sourceLine{start: len(src.written), scanned: mask(spaced)}
		line.tabbed = strings.Contains(text[:len(text)-len(strings.TrimLeft(text, blanks))], "\t")
		src.written = append(append(src.written, []rune(text)...), '\n')
		line.end = len(src.written) - 1
		src.lines, previous = append(src.lines, line), cmp.Or(spaced, previous)
		out.WriteString(line.scanned)
		out.WriteByte('\n')
		at.Line++
	}
	src.scanned = strings.TrimRight(out.String(), "\n") + "\n"
	return src, nil
}

var blockHeader = regexp.MustCompile(`^([ -]*)([^#]*: +)?([&!]\S* +)*[|>][-+1-9]*( +#.*)?$`)

// withVisibleStart puts a letter in place of a tab or a no-break space with which the
// text of a block scalar begins, so that the scanner does not take it for indentation.
func withVisibleStart(line, previous string) string {
	indent := spacesBefore(line)
	first, size := utf8.DecodeRuneInString(line[indent:])
	if !isBlank(first) {
		return line
	}
	header := blockHeader.FindStringSubmatch(previous)
	if header == nil {
		return line
	}
	parent := len(header[1])
	if afterKey := header[2] != ""; !afterKey {
		parent -= len("- ")
	}
	if indent <= parent {
		return line
	}
	return line[:indent] + "x" + line[indent+size:]
}

func spacesBefore(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func isUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) ||
		len(data) >= 4 && data[0] != 0 && data[1] == 0 && data[2] != 0 && data[3] == 0
}

func checkCharacters(line string, at Pos) error {
	spaces := 0
	for i, r := range line {
		if spaces++; r != ' ' {
			spaces = 0
		}
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(line[i:], string(utf8.RuneError)):
			return at.Errorf("byte 0x%02x is not valid UTF-8; save the file as UTF-8", line[i])
		case unicode.IsControl(r), strings.ContainsRune(maskedColon+maskedOpen+maskedClose+maskedLess, r):
			return at.Errorf("character %U is not allowed in YAML", r)
		case spaces > MaxBlanks:
			return at.Errorf("more than %d blanks in a row", MaxBlanks)
		}
		at.Column++
	}
	return nil
}

// Unicode noncharacters stand in for punctuation that is part of a word.
const (
	maskedColon = "\ufdd0"
	maskedOpen  = "\ufdd1"
	maskedClose = "\ufdd2"
	maskedLess  = "\ufdd3"
)

var (
	variable = regexp.MustCompile(`\$\{(\w+)\}`)
	unmasker = strings.NewReplacer(maskedColon, ":", maskedOpen, "{", maskedClose, "}", maskedLess, "<")
)

// mask hides the braces of ${i} and the colons of IPv6 addresses, which YAML
// would take for structure in "{a: p${i}}" and "a: fd00::".
func mask(line string) string {
	// The scanner takes quadratic time on a run of these.
	line = strings.ReplaceAll(line, "<", maskedLess)
	if strings.Contains(line, "${") {
		line = variable.ReplaceAllString(line, "$$"+maskedOpen+"${1}"+maskedClose)
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(line, ":")
		out.WriteString(before)
		switch {
		case !found:
			return out.String()
		case strings.HasPrefix(after, ":"):
			out.WriteString(maskedColon + maskedColon)
			after = after[1:]
		case endsKey(before, after):
			out.WriteByte(':')
		default:
			out.WriteString(maskedColon)
		}
		line = after
	}
}

// endsKey reports whether a colon between the two texts can end a key. JSON
// needs no space after one.
func endsKey(before, after string) bool {
	before = strings.TrimRight(before, " ")
	return after == "" || strings.ContainsAny(after[:1], ` ,[]{}`) ||
		strings.HasSuffix(before, `"`) || strings.HasSuffix(before, `'`)
}
