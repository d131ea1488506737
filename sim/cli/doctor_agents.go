package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/tools"
)

// reportAgentNeeds writes doctor's rows for what only scenarios with real agents need.
func reportAgentNeeds(ctx context.Context, w io.Writer, overrides []override) {
	row := func(name, found string, err error) {
		if err != nil {
			fmt.Fprintf(w, "%s\tno\t%v\n", name, err)
		} else {
			fmt.Fprintf(w, "%s\tyes\t%s\n", name, found)
		}
	}
	names := tools.Names()
	for _, o := range overrides {
		if !slices.Contains(names, o.name) {
			names = append(names, o.name)
		}
	}
	for _, name := range names {
		path, err := tools.Find(name)
		version := tools.Version(name)
		if os.Getenv(tools.Variable(name)) != "" {
			version = "your own"
		}
		row(name, fmt.Sprintf("%s (%s)", version, path), err)
	}
	found, err := askVersion(ctx, "iptables", "iptables")
	if err == nil && !strings.Contains(found, "nf_tables") {
		err = fmt.Errorf("%s does not write through netlink, so faults in its writes never fire; make iptables-nft the default", found)
	}
	row("iptables-nft", found, err)
	found, err = askVersion(ctx, "nft", "nftables")
	row("nft", found, err)
	row("seccomp notification", "", checkSeccomp())
}

// checkSeccomp installs no filter: the kernel checks the flags, and then finds the null pointer.
func checkSeccomp() error {
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, 0); errno != unix.EFAULT {
		return fmt.Errorf("real agents need seccomp's user notification: %w; use --kernel auto", errno)
	}
	return nil
}

// askVersion returns the version and the path of a program that agents call as root.
func askVersion(ctx context.Context, name, debianPackage string) (string, error) {
	// A user's PATH may lack root's folders.
	for _, folder := range append(filepath.SplitList(os.Getenv("PATH")), sudoFolders...) {
		path, err := exec.LookPath(filepath.Join(folder, name))
		if err != nil {
			continue
		}
		version, err := exec.CommandContext(ctx, path, "--version").Output()
		if err != nil {
			return "", fmt.Errorf("%s --version: %w", path, err)
		}
		line, _, _ := strings.Cut(string(version), "\n")
		return fmt.Sprintf("%s (%s)", line, path), nil
	}
	return "", fmt.Errorf("%s is not installed; its package is %s", name, debianPackage)
}
