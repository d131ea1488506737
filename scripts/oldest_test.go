package scripts

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyPassesAndSkipsByFeatureSatisfyTheOldestKernel(t *testing.T) {
	passes := strings.Repeat("PASS a.yaml  a\n", 9)
	const (
		skip    = "SKIP c.yaml  c: needs the feature tcx: the kernel lacks TCX: invalid argument; use --kernel auto\n"
		summary = "9 passed, 0 failed, 1 skipped (kernel 6.1.0-50-cloud-amd64, kernel ESP)\n"
	)
	judge := func(printed string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "./judge-oldest-kernel")
		cmd.Stdin = strings.NewReader(printed)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	out, err := judge(passes + skip + summary)
	assert.NoError(t, err)
	assert.Equal(t, summary+"1 skipped for tcx\n", out)
	_, err = judge(passes + skip + "KNOWN d.yaml:3  send\n" + strings.Replace(summary, "skipped", "skipped, 1 known", 1))
	assert.NoError(t, err)

	for printed, want := range map[string]string{
		passes + skip + "FAIL d.yaml:3  send\n" + summary:            "this did not pass: FAIL d.yaml",
		passes + strings.Replace(skip, "tcx", "vrf", 1) + summary:    "Linux 6.1 is no reason for this",
		passes + skip + strings.Replace(summary, "6.1.", "6.12.", 1): "want the summary",
		passes + skip: "want the summary",
		passes + skip + skip + strings.Replace(summary, "1 skipped", "2 skipped", 1): "too few",
	} {
		out, err := judge(printed)
		assert.Error(t, err, printed)
		assert.Contains(t, out, want)
	}
}
