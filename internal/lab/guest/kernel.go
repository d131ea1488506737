package guest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/netchurn/netchurn/internal/usercache"
)

// Auto asks Find to choose a kernel.
const Auto = "auto"

const (
	oldestRelease = "6.1"
	// fullRelease is the oldest release that can have every optional feature.
	fullRelease = "6.6"
)

// Kernel is an image that a guest can boot.
type Kernel struct {
	Image, Release string
	// Modules is the folder of its modules. It is empty for a kernel without any.
	Modules string
}

func (k Kernel) hasEveryFeature() bool { return compareReleases(k.Release, fullRelease) >= 0 }

// Find opens the kernel at the path choice. For Auto, or no choice, it picks
// one, and tells progress of a download or of a kernel that lacks features.
func Find(ctx context.Context, choice string, progress io.Writer) (Kernel, error) {
	if choice != Auto && choice != "" {
		k, err := openKernel(choice)
		if err != nil {
			return k, &PathError{fmt.Errorf("open the guest's kernel: %w", err)}
		}
		return k, nil
	}
	cache, err := usercache.Dir()
	if err != nil {
		return Kernel{}, err
	}
	return pick(ctx, cache, "/", progress)
}

// pick takes a kernel with every feature from the cache, from those installed
// under root, or from the distribution's package. An older installed kernel is
// the last resort.
func pick(ctx context.Context, cache, root string, progress io.Writer) (Kernel, error) {
	present, ok := findPresent(cache, root)
	if ok && present.hasEveryFeature() {
		return present, nil
	}
	name, err := distributionPackage(root)
	if err == nil {
		var fetched Kernel
		if fetched, err = fetch(ctx, name, cache, progress); err == nil {
			return fetched, nil
		}
		err = fmt.Errorf("fetch %s: %w", name, err)
	}
	if !ok || ctx.Err() != nil {
		return Kernel{}, err
	}
	fmt.Fprintf(progress, "netchurn: the guest runs Linux %s, which lacks the features that need %s: %v\n", present.Release, fullRelease, err)
	return present, nil
}

// findPresent looks in the cache, then among the kernels installed under root.
func findPresent(cache, root string) (Kernel, bool) {
	if k, ok := findCached(cache); ok {
		return k, true
	}
	installed := kernelsIn(root, ".")
	return newest(slices.DeleteFunc(installed, func(k Kernel) bool { return !k.complete() }))
}

func findCached(cache string) (Kernel, bool) {
	k, ok := newest(kernelsIn(cache, "kernels/*"))
	return k, ok && k.hasEveryFeature()
}

// kernelsIn searches the trees under dir that match roots, each of which is a system
// or an unpacked package. It passes over images that are unreadable or too old.
func kernelsIn(dir, roots string) []Kernel {
	var kernels []Kernel
	for _, place := range []string{"boot/vmlinuz-*", "lib/modules/*/vmlinuz", "usr/lib/modules/*/vmlinuz"} {
		names, _ := fs.Glob(os.DirFS(dir), filepath.Join(roots, place))
		for _, name := range names {
			if k, err := openKernel(filepath.Join(dir, name)); err == nil {
				kernels = append(kernels, k)
			}
		}
	}
	return kernels
}

func newest(kernels []Kernel) (Kernel, bool) {
	if len(kernels) == 0 {
		return Kernel{}, false
	}
	return slices.MaxFunc(kernels, func(a, b Kernel) int { return compareReleases(a.Release, b.Release) }), true
}

func openKernel(image string) (Kernel, error) {
	image, err := filepath.EvalSymlinks(image)
	if err != nil {
		return Kernel{}, err
	}
	if image, err = filepath.Abs(image); err != nil {
		return Kernel{}, err
	}
	release, err := readRelease(image)
	if err != nil {
		return Kernel{}, err
	}
	if compareReleases(release, oldestRelease) < 0 {
		return Kernel{}, fmt.Errorf("%s is Linux %s, and the oldest supported is %s", image, release, oldestRelease)
	}
	k := Kernel{Image: image, Release: release}
	for _, parent := range []string{"../lib/modules", "../usr/lib/modules", "..", "/lib/modules"} {
		dir := filepath.Join(absolute(filepath.Dir(image), parent), release)
		if _, err := os.Stat(filepath.Join(dir, "kernel")); err == nil {
			k.Modules = dir
			break
		}
	}
	return k, nil
}

// readRelease follows the x86 boot protocol's pointer to the version string.
func readRelease(image string) (string, error) {
	const magicAt, pointerAt, base = 0x202, 0x20e, 0x200
	f, err := os.Open(image)
	if err != nil {
		return "", err
	}
	defer f.Close()
	head := make([]byte, 1<<17)
	if _, err := f.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	version, _, _ := bytes.Cut(head[base+int(binary.LittleEndian.Uint16(head[pointerAt:])):], []byte{0})
	release, _, _ := strings.Cut(string(version), " ")
	if !bytes.HasPrefix(head[magicAt:], []byte("HdrS")) || release == "" {
		return "", fmt.Errorf("%s is not an x86 kernel image (bzImage)", image)
	}
	return release, nil
}

func compareReleases(a, b string) int {
	numbers := func(release string) (all []int) {
		for _, digits := range regexp.MustCompile(`\d+`).FindAllString(release, -1) {
			n, _ := strconv.Atoi(digits)
			all = append(all, n)
		}
		return all
	}
	return slices.Compare(numbers(a), numbers(b))
}
