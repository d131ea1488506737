package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func distributionPackage(root string) (string, error) {
	osRelease, _ := os.ReadFile(filepath.Join(root, "etc/os-release"))
	return packageFor(string(osRelease))
}

// packageFor names the meta-package of a kernel that is new enough.
func packageFor(osRelease string) (string, error) {
	fields := map[string]string{}
	for line := range strings.Lines(osRelease) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[key] = strings.Trim(value, `"'`)
	}
	family := strings.Fields(fields["ID"] + " " + fields["ID_LIKE"])
	switch {
	case fields["UBUNTU_CODENAME"] == "jammy":
		return "linux-image-generic-hwe-22.04", nil
	case slices.Contains(family, "ubuntu"):
		return "linux-image-generic", nil
	case fields["VERSION_CODENAME"] == "bookworm":
		return "linux-image-6.12-cloud-amd64", nil
	case slices.Contains(family, "debian"):
		return "linux-image-cloud-amd64", nil
	}
	return "", fmt.Errorf("no readable kernel of %s or later with its modules in /boot, and one is fetched only on Debian and Ubuntu: pass --kernel PATH", fullRelease)
}

// fetch unpacks a package's kernel into the cache. It installs nothing.
func fetch(ctx context.Context, name, cache string, progress io.Writer) (Kernel, error) {
	if err := os.MkdirAll(filepath.Join(cache, "kernels"), 0o755); err != nil {
		return Kernel{}, err
	}
	lock, err := lockDir(ctx, cache)
	if err != nil {
		return Kernel{}, err
	}
	defer lock.Close()
	if k, ok := findCached(cache); ok {
		return k, nil
	}
	fmt.Fprintf(progress, "netchurn: unpacking %s into %s\n", name, cache)

	// The fixed name lets this fetch clear up after one that was killed.
	work := filepath.Join(cache, "partial")
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o755)); err != nil {
		return Kernel{}, err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if err := unpack(ctx, name, work); err != nil {
		return Kernel{}, err
	}
	k, ok := newest(kernelsIn(work, "root"))
	if !ok || !k.hasEveryFeature() {
		return Kernel{}, fmt.Errorf("it holds no kernel of %s or later: pass --kernel PATH", fullRelease)
	}
	home := filepath.Join(cache, "kernels", k.Release)
	if err := errors.Join(os.RemoveAll(home), os.Rename(filepath.Join(work, "root"), home)); err != nil {
		return Kernel{}, err
	}
	if k, ok = findCached(cache); !ok {
		return Kernel{}, fmt.Errorf("its kernel is not in %s", home)
	}
	return k, nil
}

// lockDir keeps other processes out until the file is closed.
func lockDir(ctx context.Context, dir string) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for {
		err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return f, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, errors.Join(fmt.Errorf("lock %s: %w", dir, err), f.Close())
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), f.Close())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// unpack leaves the package's files in work/root.
func unpack(ctx context.Context, name, work string) error {
	if download(ctx, name, work) != nil {
		// The machine's package lists are often stale or missing, and only root
		// may refresh them, so use lists of our own.
		if err := os.MkdirAll(filepath.Join(work, "lists", "partial"), 0o755); err != nil {
			return err
		}
		private := []string{"-o", "Dir::State::Lists=" + filepath.Join(work, "lists"), "-o", "Dir::Cache=" + work}
		if _, err := tool(ctx, work, "apt-get", append(private, "update")...); err != nil {
			return err
		}
		if err := download(ctx, name, work, private...); err != nil {
			return err
		}
	}
	debs, err := fs.Glob(os.DirFS(work), "*.deb")
	for _, deb := range debs {
		if _, err := tool(ctx, work, "dpkg-deb", "-x", deb, "root"); err != nil {
			return err
		}
	}
	return err
}

// download gets the image and module packages that name leads to.
func download(ctx context.Context, name, work string, aptOptions ...string) error {
	packages := []string{name}
	for i := 0; i < len(packages); i++ {
		depends, err := tool(ctx, work, "apt-cache", slices.Concat(aptOptions, []string{"depends", packages[i]})...)
		if err != nil {
			return err
		}
		for _, p := range kernelPackages(depends) {
			if !slices.Contains(packages, p) {
				packages = append(packages, p)
			}
		}
	}
	_, err := tool(ctx, work, "apt-get", slices.Concat(aptOptions, []string{"download"}, packages)...)
	return err
}

// kernelPackages reads the output of apt-cache depends.
func kernelPackages(depends string) (names []string) {
	pattern := regexp.MustCompile(`(?m)^[ |]*Depends: (linux-(?:image|binary|modules|modules-extra)-\d\S*)$`)
	for _, match := range pattern.FindAllStringSubmatch(depends, -1) {
		names = append(names, match[1])
	}
	return names
}

// tool runs a program of the host's, and returns its standard output.
func tool(ctx context.Context, dir, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}
