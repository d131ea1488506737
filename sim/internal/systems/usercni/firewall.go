package usercni

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/spawn"
)

// firewall lists the node's rules with the programs that plugins make them with.
// It starts a program only if the kernel has a table that the program could show.
func (r *runtime) firewall() (items []item, err error) {
	var legacy4, legacy6, nftables bool
	err = r.machine.Do(func() (err error) {
		legacy4, legacy6 = hasLegacyTables("ip_tables_names"), hasLegacyTables("ip6_tables_names")
		nftables, err = hasNftables()
		return err
	})
	for _, lister := range []struct {
		needed  bool
		command []string
		parse   func(string) []item
	}{
		{legacy4, []string{"iptables-legacy-save"}, iptablesParser("iptables")},
		{legacy6, []string{"ip6tables-legacy-save"}, iptablesParser("ip6tables")},
		{nftables, []string{"iptables-nft-save"}, iptablesParser("iptables")},
		{nftables, []string{"ip6tables-nft-save"}, iptablesParser("ip6tables")},
		{nftables, []string{"nft", "--stateless", "list", "ruleset"}, parseNftables},
	} {
		if err == nil && lister.needed {
			var listing string
			listing, err = r.listing(lister.command)
			items = append(items, lister.parse(listing)...)
		}
	}
	return items, err
}

// listing returns nothing for a program that is not installed, which no plugin can have used.
func (r *runtime) listing(command []string) (string, error) {
	path, missing := spawn.Find(r.dir, command[0])
	if missing != nil {
		return "", nil
	}
	result, err := r.files.Run(spawn.Command{Path: path, Args: command, Dir: r.dir, Timeout: spawn.DefaultTimeout})
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("%s: exit status %d%s", command[0], result.Status, said(result.Stderr))
	}
	return string(result.Stdout), err
}

func hasLegacyTables(file string) bool {
	// The file is missing where the kernel lacks the back end.
	names, _ := os.ReadFile("/proc/thread-self/net/" + file)
	return len(names) > 0
}

func hasNftables() (bool, error) {
	request := nl.NewNetlinkRequest(unix.NFNL_SUBSYS_NFTABLES<<8|unix.NFT_MSG_GETTABLE, unix.NLM_F_DUMP)
	request.AddData(&nl.Nfgenmsg{NfgenFamily: unix.NFPROTO_UNSPEC})
	tables, err := request.Execute(unix.NETLINK_NETFILTER, 0)
	if errors.Is(err, unix.EPROTONOSUPPORT) || errors.Is(err, unix.EINVAL) {
		// The kernel lacks nftables.
		return false, nil
	}
	return len(tables) > 0, err
}

// iptablesParser reads the chains and rules that iptables-save prints.
func iptablesParser(program string) func(string) []item {
	return func(listing string) (items []item) {
		var table string
		for line := range strings.Lines(listing) {
			switch line = strings.TrimSpace(line); {
			case strings.HasPrefix(line, "*"):
				table = "-t " + line[1:] + " "
			case strings.HasPrefix(line, ":"):
				chain, _, _ := strings.Cut(line[1:], " ")
				items = append(items, item{kind: program + " chain", text: table + "-N " + chain, name: chain})
			case strings.HasPrefix(line, "-A "):
				items = append(items, item{kind: program + " rule", text: table + line})
			}
		}
		return items
	}
}

var (
	nftBlock    = regexp.MustCompile(`^(table \w+|\w+) (\S+) \{$`)
	nftElements = regexp.MustCompile(`(?s)elements = \{(.*?)\}`)
)

// parseNftables reads the tables, chains, sets, rules and elements that nft prints.
func parseNftables(listing string) (items []item) {
	listing = nftElements.ReplaceAllStringFunc(listing, func(elements string) string {
		return "element " + strings.Join(strings.Fields(strings.ReplaceAll(nftElements.FindStringSubmatch(elements)[1], ",", " , ")), " ")
	})
	var within []string
	for line := range strings.Lines(listing) {
		line = strings.TrimSpace(line)
		place := strings.Join(within, " ")
		if block := nftBlock.FindStringSubmatch(line); block != nil {
			within = append(within, block[1]+" "+block[2])
			items = append(items, item{kind: "nftables", text: strings.Join(within, " "), name: block[2]})
		} else if elements, ok := strings.CutPrefix(line, "element "); ok {
			for element := range strings.SplitSeq(elements, " , ") {
				items = append(items, item{kind: "nftables element", text: place + ": " + element})
			}
		} else if line == "}" && len(within) > 0 {
			within = within[:len(within)-1]
		} else if line != "" && !strings.HasPrefix(line, "#") {
			items = append(items, item{kind: "nftables rule", text: place + ": " + line})
		}
	}
	return items
}
