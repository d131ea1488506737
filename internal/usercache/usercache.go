// Package usercache finds netchurn's folder in the user's cache, also under sudo.
package usercache

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/userfile"
)

// Dir is the folder in the cache of this process's user. It may not exist yet.
func Dir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find the user's cache: %w", err)
	}
	return filepath.Join(dir, "netchurn"), nil
}

// BehindSudo is the default Dir of the user who ran sudo, which usually changes HOME.
func BehindSudo() (dir string, ok bool) {
	uid := os.Getenv("SUDO_UID")
	if uid == "" {
		return "", false
	}
	// sudo sets SUDO_HOME since 1.9.16.
	home := os.Getenv("SUDO_HOME")
	if home == "" {
		account, err := user.LookupId(uid)
		if err != nil {
			return "", false
		}
		home = account.HomeDir
	}
	return filepath.Join(home, ".cache", "netchurn"), true
}

// KeepOwner is called before Dir is written, and its result afterwards.
// Where sudo has kept the user's HOME, the user can then go on using the cache.
func KeepOwner() (restore func()) {
	cache, err := Dir()
	if err != nil {
		return func() {}
	}
	parent := filepath.Dir(cache)
	var info unix.Stat_t
	for unix.Stat(parent, &info) != nil && parent != filepath.Dir(parent) {
		parent = filepath.Dir(parent)
	}
	if strconv.Itoa(int(info.Uid)) != os.Getenv("SUDO_UID") {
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
