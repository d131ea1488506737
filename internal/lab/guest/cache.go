package guest

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/netchurn/netchurn/internal/usercache"
)

// cached returns what build makes of a kernel's modules. It is kept until the kernel
// changes, or the recipe, which is any text that tells this build from others.
func cached(k Kernel, recipe string, build func(Kernel) ([]byte, error)) ([]byte, error) {
	cache, err := usercache.Dir()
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
