package guest

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/userfile"
)

func cacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache for the guest's kernel: %w", err)
	}
	return filepath.Join(dir, "netchurn"), nil
}

// keepCacheOwner is called before the cache is written, and its result afterwards.
// Where sudo has kept the user's HOME, the user can then go on using the cache.
func keepCacheOwner() (restore func()) {
	cache, err := cacheDir()
	if err != nil {
		return func() {}
	}
	parent := existingDir(filepath.Dir(cache))
	var info unix.Stat_t
	if unix.Stat(parent, &info) != nil || strconv.Itoa(int(info.Uid)) != os.Getenv("SUDO_UID") {
		return func() {}
	}
	return func() {
		for made := filepath.Dir(cache); made != parent; made = filepath.Dir(made) {
			userfile.HandOver(made)
		}
		_ = filepath.WalkDir(cache, func(path string, _ fs.DirEntry, _ error) error {
			userfile.HandOver(path)
			return nil
		})
	}
}

// cached returns what build makes of a kernel's modules. It is kept until the kernel
// changes, or the recipe, which is any text that tells this build from others.
func cached(k Kernel, recipe string, build func(Kernel) ([]byte, error)) ([]byte, error) {
	cache, err := cacheDir()
	if err != nil || k.Modules == "" {
		return build(k)
	}
	key := sha256.New()
	fmt.Fprintln(key, k, recipe)
	// Installing modules runs depmod, which touches their folder.
	for _, path := range []string{k.Image, k.Modules} {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		fmt.Fprintln(key, info.Size(), info.ModTime().UnixNano())
	}
	path := filepath.Join(cache, "modules", fmt.Sprintf("%x", key.Sum(nil)[:12]))
	if data, err := os.ReadFile(path); err == nil {
		return data, nil
	}
	data, err := build(k)
	if err == nil {
		_ = store(path, data) // Without the cache, the next run is only slower.
	}
	return data, err
}

// store writes a file of the cache whole. Unlike userfile, it leaves root's cache to root.
func store(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	partial := path + ".partial-" + rand.Text()
	defer func() { _ = os.Remove(partial) }()
	if err := os.WriteFile(partial, data, 0o644); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
