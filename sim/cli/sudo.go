package cli

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim/internal/report"
)

// sudoFolders are in sudo's PATH under the default sudoers of Debian and Ubuntu. The
// user's own PATH, with ~/go/bin, is not.
var sudoFolders = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}

// pathForSudo turns the word that started this program into one that sudo can find.
func pathForSudo(word string) string {
	path, err := exec.LookPath(word)
	if err != nil {
		return word
	}
	if slices.Contains(sudoFolders, filepath.Dir(path)) && !strings.Contains(word, "/") {
		return word
	}
	return path
}

// personalize makes the commands in a text, which are written for netchurn, start this program.
func (p program) personalize(text string) string {
	return strings.NewReplacer("sudo netchurn ", "sudo "+report.Quote(p.path)+" ", "netchurn ", p.name+" ").Replace(text)
}
