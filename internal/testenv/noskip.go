package testenv

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// skipsFail reports whether noSkip is set. sudo drops the variable, which would leave every
// skip of go test -exec sudo green, so under sudo the parent's environment counts too.
func skipsFail() bool {
	if value, set := os.LookupEnv(noSkip); set || os.Getenv("SUDO_UID") == "" {
		return value != ""
	}
	// The parent is sudo, or go test itself if sudo has not stayed to wait.
	parent, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", os.Getppid()))
	return slices.ContainsFunc(strings.Split(string(parent), "\x00"), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return name == noSkip && value != ""
	})
}
