package kube

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/internal/lab/apiproxy"
	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/nodefiles"
)

const (
	// serviceAccount is where client-go looks in a pod, by way of /var/run.
	serviceAccount = "/run/secrets/kubernetes.io/serviceaccount/"
	ownFolder      = "/run/netchurn/"
	linksFolder    = ownFolder + "bin"
)

const kubeconfig = `apiVersion: v1
kind: Config
clusters: [{name: netchurn, cluster: {server: %q}}]
users: [{name: agent, user: {}}]
contexts: [{name: netchurn, context: {cluster: netchurn, user: agent}}]
current-context: netchurn
`

func (c *ControlPlane) filesOf(p *process) (*spawn.Files, error) {
	if p.agent.Once() {
		return c.islands[p.agent.Name], nil
	}
	return nodefiles.Of(c.world, c.nodeOf(p))
}

// command gives the program what a pod on the host's network would have, and nothing of
// netchurn's own environment but PATH.
func (in *instance) command() (spawn.DaemonCommand, error) {
	p := in.process
	site := agents.Site{API: in.proxy.URL(), Kubeconfig: ownFolder + p.agent.Name + ".kubeconfig"}
	if n := in.plane.nodeOf(p); n != nil {
		site.Node, site.Number, site.IP, site.IPv6 = n.Name(), n.Number(), n.Addresses().IP, n.Addresses().IPv6
		site.PodCIDR, site.PodCIDRv6 = n.PodCIDRs()
	}
	own, hostname := in.launch.At(site), cmp.Or(site.Node, p.agent.Name)
	files := map[string][]byte{
		serviceAccount + "token": []byte("netchurn"), serviceAccount + "namespace": []byte("kube-system"),
		serviceAccount + "ca.crt": apiproxy.Certificate(), site.Kubeconfig: fmt.Appendf(nil, kubeconfig, site.API),
	}
	maps.Copy(files, own.Files)
	env := []string{
		"PATH=" + linksFolder + ":" + os.Getenv("PATH") + ":/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + ownFolder, "HOSTNAME=" + hostname,
		"KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=" + strconv.Itoa(in.proxy.TLSPort()), "KUBECONFIG=" + site.Kubeconfig,
	}
	command := spawn.DaemonCommand{
		Path: in.launch.Path, Args: slices.Concat([]string{in.launch.Path}, own.Args), Env: slices.Concat(env, own.Env),
		Dir: cmp.Or(p.agent.Dir, in.plane.world.Settings().Dir), Hostname: hostname, Files: files, OnLine: in.reportLine,
	}
	command.Folders = in.launch.UsedFiles(command.Dir)
	if !p.agent.Once() {
		command.Gate = in.gateOperation
	}
	return command, preferNftables(in.files)
}

// preferNftables makes iptables mean iptables-nft, whatever the host has chosen. The other
// variant does not write through netlink, so no fault would fire on it.
func preferNftables(files *spawn.Files) error {
	target, lacking := spawn.Find(".", "xtables-nft-multi")
	if lacking != nil {
		return nil
	}
	folder := files.Path(linksFolder)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	for _, name := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"} {
		if err := os.Symlink(target, filepath.Join(folder, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
