package inventory

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/kernel"
)

// Kind says what an Entry is.
type Kind string

// The kinds of entry. A Set may be a map too, and an Object is anything else that
// nftables names, such as a counter.
const (
	Table   Kind = "table"
	Chain   Kind = "chain"
	Rule    Kind = "rule"
	Set     Kind = "set"
	Element Kind = "element"
	Object  Kind = "object"
)

// Nft is the Program of the entries that iptables does not show.
const Nft = "nft"

// Entry is one thing in a node's firewall.
type Entry struct {
	Kind Kind
	// Program is the one that shows and changes the entry: nft, or such as ip6tables-nft.
	Program string
	// Family is as nftables has it, such as ip, ip6 or inet.
	Family, Table string
	// Name is that of the chain, set or object that the entry is, or is in. Keyword is
	// the word that nft has for that, such as chain or map.
	Keyword, Name string
	// Text is a rule or an element, or what is declared of anything else, in Program's words.
	Text string
	// Transient marks an element that packets add, or that times out.
	Transient bool
	// handle identifies a rule to nft.
	handle string
}

// ErrUnlisted comes with all the entries that could be listed.
var ErrUnlisted = errors.New("the kernel has firewall tables that no installed program can list")

// Firewall reads and changes a node's firewall with the programs that agents and plugins use.
type Firewall struct {
	Machine kernel.Machine
	Files   *spawn.Files
}

// List returns each entry once, in the words of iptables if that shows it. It starts
// a program only if the kernel has a table that the program could show.
func (f Firewall) List() (entries []Entry, err error) {
	var legacy4, legacy6, nftables int
	err = f.Machine.Do(func() (err error) {
		legacy4, legacy6 = legacyTables("ip_tables_names"), legacyTables("ip6_tables_names")
		nftables, err = nftablesTables()
		return err
	})
	if err != nil {
		return nil, err
	}
	var unlisted error
	shown, shownTables := map[place]bool{}, 0
	for _, lister := range []struct {
		program, family string
		tables          int
		legacy          bool
	}{
		{"iptables-legacy", "ip", legacy4, true}, {"ip6tables-legacy", "ip6", legacy6, true},
		{"iptables-nft", "ip", nftables, false}, {"ip6tables-nft", "ip6", nftables, false},
	} {
		if lister.tables == 0 {
			continue
		}
		listing, err := f.run("", lister.program+"-save")
		if err != nil && !errors.Is(err, errNotInstalled) {
			return nil, err
		} else if err != nil && lister.legacy {
			unlisted = fmt.Errorf("%w: %w", ErrUnlisted, err)
		}
		found, places := parseIptables(lister.program, lister.family, listing)
		entries = append(entries, found...)
		for _, p := range places {
			if !lister.legacy {
				if shown[p] = true; p.chain == "" {
					shownTables++
				}
			}
		}
	}
	if nftables == 0 {
		return entries, unlisted
	}
	listing, err := f.run("", Nft, "--stateless", "--handle", "list", "ruleset")
	if err != nil && !errors.Is(err, errNotInstalled) {
		return nil, err
	} else if err != nil && shownTables < nftables {
		unlisted = fmt.Errorf("%w: %w", ErrUnlisted, err)
	}
	for _, e := range parseNftables(listing) {
		if !shown[place{e.Family, e.Table, e.Name}] || e.Kind != Table && e.Kind != Chain && e.Kind != Rule {
			entries = append(entries, e)
		}
	}
	return entries, unlisted
}

// place is a table, or a chain of one. iptables passes over the base chains that nft has added to its tables.
type place struct{ family, table, chain string }

var errNotInstalled = errors.New("is not installed")

// run returns all that a program prints.
func (f Firewall) run(stdin string, command ...string) (string, error) {
	path, err := spawn.Find("/", command[0])
	if err != nil {
		return "", fmt.Errorf("%s %w", command[0], errNotInstalled)
	}
	var stdout strings.Builder
	result, err := f.Files.Run(spawn.Command{Path: path, Args: command, Dir: "/", Stdin: []byte(stdin), Stdout: &stdout, Timeout: spawn.DefaultTimeout})
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("%s: exit status %d; it said %.500q", command[0], result.Status, strings.TrimSpace(string(result.Stderr)))
	}
	return stdout.String(), err
}

func legacyTables(file string) int {
	// The file is missing where the kernel lacks the back end.
	names, _ := os.ReadFile("/proc/thread-self/net/" + file)
	return len(strings.Fields(string(names)))
}

func nftablesTables() (int, error) {
	tables, err := Complete(func() ([][]byte, error) {
		request := nl.NewNetlinkRequest(unix.NFNL_SUBSYS_NFTABLES<<8|unix.NFT_MSG_GETTABLE, unix.NLM_F_DUMP)
		request.AddData(&nl.Nfgenmsg{NfgenFamily: unix.NFPROTO_UNSPEC})
		return request.Execute(unix.NETLINK_NETFILTER, 0)
	})
	if errors.Is(err, unix.EPROTONOSUPPORT) || errors.Is(err, unix.EINVAL) {
		// The kernel lacks nftables.
		return 0, nil
	}
	return len(tables), err
}
