package agents

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/placeholder"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Site is where a process starts. Node is empty for one that runs once.
type Site struct {
	Node               string
	Number             int
	IP, IPv6           netip.Addr
	PodCIDR, PodCIDRv6 netip.Prefix
	// API is the plain URL of the process's own proxy, and Kubeconfig the path of a file that leads there.
	API, Kubeconfig string
}

func (s Site) placeholders() placeholder.Values {
	values := placeholder.Values{"${api}": s.API, "${kubeconfig}": s.Kubeconfig}
	if s.Node != "" {
		maps.Copy(values, placeholder.OfNode(s.Node, s.Number, s.PodCIDR, s.PodCIDRv6))
		maps.Copy(values, placeholder.Values{"${nodeIP}": s.IP.String(), "${nodeIPv6}": s.IPv6.String(), "${uplink}": kernel.Uplink})
	}
	return values
}

// checkPlaceholders lets arguments and files have names of their own, since they may be
// scripts. Only a near miss is refused there.
func (l *Launch) checkPlaceholders(once bool) error {
	site := Site{Node: "a"}
	if once {
		site.Node = ""
	}
	values := site.placeholders()
	for _, texts := range []map[string]string{l.Flags, l.Env} {
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			if err := values.Check(texts[key]); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	for _, text := range slices.Concat(l.Args, slices.Sorted(maps.Values(l.Files))) {
		for _, name := range values.Unknown(text) {
			if inLowerCase := name[len("${")] >= 'a'; inLowerCase && yamldoc.Suggest(name, values.Names()) != "" {
				return values.Check(name)
			}
		}
	}
	return nil
}

// Command is a launch with its placeholders filled in.
type Command struct {
	// Args lack the program's name.
	Args, Env []string
	Files     map[string][]byte
}

// At returns the command for a site.
func (l *Launch) At(site Site) Command {
	values, c := site.placeholders(), Command{Files: map[string][]byte{}}
	for _, arg := range l.Args {
		c.Args = append(c.Args, values.Fill(arg))
	}
	for _, name := range slices.Sorted(maps.Keys(l.Flags)) {
		c.Args = append(c.Args, "--"+name+"="+values.Fill(l.Flags[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(l.Env)) {
		c.Env = append(c.Env, name+"="+values.Fill(l.Env[name]))
	}
	for path, text := range l.Files {
		c.Files[path] = []byte(values.Fill(text))
	}
	return c
}
