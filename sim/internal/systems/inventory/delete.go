package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Delete removes an entry with all that is in it, and the rules and elements that refer
// to it. It succeeds if the entry is already gone.
func (f Firewall) Delete(e Entry) error {
	err := f.remove(e)
	if err == nil {
		return nil
	}
	entries, listErr := f.List()
	if listErr != nil {
		return errors.Join(err, listErr)
	}
	if !slices.Contains(entries, e) {
		return nil
	}
	for _, other := range entries {
		if other.refersTo(e) {
			if err := f.remove(other); err != nil {
				return err
			}
		}
	}
	return f.remove(e)
}

func (e Entry) refersTo(target Entry) bool {
	if e.Kind != Rule && e.Kind != Element || target.Kind == Rule || target.Kind == Element ||
		e.Program != target.Program || e.Family != target.Family || e.Table != target.Table {
		return false
	}
	words := strings.FieldsFunc(e.Uncommented(), func(r rune) bool { return strings.ContainsRune(` ,@"`, r) })
	return slices.Contains(words, target.Name)
}

func (f Firewall) remove(e Entry) (err error) {
	if e.Program == Nft {
		_, err = f.run(e.nftDeletion()+"\n", Nft, "--file", "-")
	} else {
		_, err = f.run(fmt.Sprintf("*%s\n%s\nCOMMIT\n", e.Table, e.iptablesDeletion()), e.Program+"-restore", "--noflush")
	}
	return err
}

func (e Entry) iptablesDeletion() string {
	switch {
	case e.Kind == Rule:
		return "-D " + e.Name + " " + e.Text
	case e.Text != "":
		// A built-in chain has a policy, and cannot go.
		return fmt.Sprintf(":%s ACCEPT [0:0]\n-F %[1]s", e.Name)
	}
	return fmt.Sprintf("-F %s\n-X %[1]s", e.Name)
}

func (e Entry) nftDeletion() string {
	place := e.Family + " " + e.Table + " " + e.Name
	switch e.Kind {
	case Table:
		return "delete table " + place
	case Chain:
		return fmt.Sprintf("flush chain %s\ndelete chain %[1]s", place)
	case Rule:
		return "delete rule " + place + " handle " + e.handle
	case Element:
		key, _, _ := strings.Cut(e.Uncommented(), " : ")
		return "delete element " + place + " { " + key + " }"
	}
	return "delete " + e.Keyword + " " + place
}
