package features

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// The oldest supported kernel is Debian 12's.
const oldestMajor, oldestMinor = 6, 1

// Release is the kernel's release, as uname -r prints it.
func Release() string {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return "unknown"
	}
	return unix.ByteSliceToString(name.Release[:])
}

// Before reports whether the kernel is older than a release. It is for differences
// that no trial shows.
func Before(major, minor int) bool { return isBefore(Release(), major, minor) }

func isBefore(release string, major, minor int) bool {
	var hasMajor, hasMinor int
	_, err := fmt.Sscanf(release, "%d.%d", &hasMajor, &hasMinor)
	return err == nil && (hasMajor < major || hasMajor == major && hasMinor < minor)
}

// checkRelease refuses a kernel that is too old, which would otherwise fail
// somewhere in the verifier's log.
func checkRelease(release string) error {
	if isBefore(release, oldestMajor, oldestMinor) {
		return fmt.Errorf("this kernel is Linux %s, and the oldest supported is %d.%d: use --kernel auto to run in a guest", release, oldestMajor, oldestMinor)
	}
	return nil
}
