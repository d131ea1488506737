package inventory

import (
	"regexp"
	"strings"
)

// parseIptables reads what iptables-save prints. That has every built-in chain whether
// it exists or not, so one is an entry only if its policy is not to accept.
func parseIptables(program, family, listing string) (entries []Entry, places []place) {
	e := Entry{Program: program, Family: family, Keyword: string(Chain)}
	for line := range strings.Lines(listing) {
		line = strings.TrimSpace(line)
		if table, ok := strings.CutPrefix(line, "*"); ok {
			e.Table, places = table, append(places, place{family, table, ""})
		} else if rule, ok := strings.CutPrefix(line, "-A "); ok {
			e.Kind = Rule
			e.Name, e.Text, _ = strings.Cut(rule, " ")
			entries = append(entries, e)
		} else if words := strings.Fields(line); len(words) > 1 && line[0] == ':' {
			if places = append(places, place{family, e.Table, words[0][1:]}); words[1] == "ACCEPT" {
				continue
			}
			if e.Kind, e.Name, e.Text = Chain, words[0][1:], ""; words[1] != "-" {
				e.Text = "policy " + words[1]
			}
			entries = append(entries, e)
		}
	}
	return entries, places
}

var (
	nftHandle    = regexp.MustCompile(` # handle (\d+)$`)
	nftBlock     = regexp.MustCompile(`^(\w+(?: \w+)?) (\S+) \{$`)
	nftTransient = regexp.MustCompile(`\bdynamic\b|\btimeout \d`)
	// nftElements and nftElement pass over quoted comments, which may have braces and commas.
	nftElements = regexp.MustCompile(`(?m)^\s*elements = \{(?:"[^"]*"|[^"}])*\}`)
	nftElement  = regexp.MustCompile(`(?:"[^"]*"|[^",])+`)
)

// parseNftables reads the ruleset that nft prints with its handles.
func parseNftables(listing string) (entries []Entry) {
	listing = nftElements.ReplaceAllStringFunc(listing, func(elements string) string { return strings.ReplaceAll(elements, "\n", " ") })
	// open has the indexes of the entries whose blocks the line is in.
	var open []int
	for line := range strings.Lines(listing) {
		e := Entry{Program: Nft}
		if len(open) > 0 {
			e = entries[open[len(open)-1]]
		}
		line, e.Text = strings.TrimSpace(line), ""
		handle := nftHandle.FindStringSubmatch(line)
		if handle != nil {
			line = strings.TrimSuffix(line, handle[0])
		}
		elements, hasElements := strings.CutPrefix(line, "elements = {")
		switch block := nftBlock.FindStringSubmatch(line); {
		case block != nil:
			open, entries = append(open, len(entries)), append(entries, e.opened(block[1], block[2]))
		case line == "" || line[0] == '#' || len(open) == 0:
		case line == "}":
			open = open[:len(open)-1]
		case hasElements:
			for _, element := range nftElement.FindAllString(strings.TrimSuffix(elements, "}"), -1) {
				e.Kind, e.Text = Element, strings.TrimSpace(element)
				set := entries[open[len(open)-1]]
				e.Transient = set.Keyword == "meter" || nftTransient.MatchString(set.Uncommented()+" "+e.Uncommented())
				entries = append(entries, e)
			}
		case handle != nil:
			e.Kind, e.Text, e.handle = Rule, line, handle[1]
			entries = append(entries, e)
		default:
			declared := &entries[open[len(open)-1]].Text
			*declared = strings.TrimSpace(*declared + " " + line)
		}
	}
	return entries
}

// opened returns the entry of a block that begins inside e.
func (e Entry) opened(keyword, name string) Entry {
	if family, ok := strings.CutPrefix(keyword, "table "); ok {
		return Entry{Kind: Table, Program: Nft, Family: family, Table: name}
	}
	switch e.Keyword, e.Name = keyword, name; keyword {
	case "chain":
		e.Kind = Chain
	case "set", "map", "meter":
		e.Kind = Set
	default:
		e.Kind = Object
	}
	return e
}

var comment = regexp.MustCompile(`comment (?:"(?:\\.|[^"\\])*"|[^\s"-]\S*)`)

// Uncommented is the entry's text without its comment.
func (e Entry) Uncommented() string { return comment.ReplaceAllString(e.Text, "") }
