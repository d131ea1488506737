package timeline_test

import (
	"bytes"
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/report/timeline"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

func pageOf(t *testing.T, scenario string, bugs ...string) (string, *report.Run) {
	t.Helper()
	testenv.Program(t, "chromium")
	run := enginetest.Capture(t, enginetest.Parse(t, systems.All(), scenario), bugs...)
	var page strings.Builder
	require.NoError(t, timeline.Write(&page, run))
	return page.String(), run
}

var (
	scripts = regexp.MustCompile(`(?s)<script.*?</script>`)
	tags    = regexp.MustCompile(`<[^>]*>`)
	policy  = regexp.MustCompile(`<meta http-equiv="Content-Security-Policy"[^>]*>`)

	logEntry      = regexp.MustCompile(`(?m)^\[[\d:/.]+:[A-Z]+\d?:`)
	browserSource = regexp.MustCompile(`", source: chrome(-\w+)?://`)
)

// browse returns the document as the page's scripts leave it.
func browse(t *testing.T, page string) string {
	t.Helper()
	dom, console := open(t, page)
	require.Empty(t, console, "a script failed, or the page asked for another file")
	return dom
}

// open also returns what the page wrote to the console. The browser has no network.
func open(t *testing.T, page string) (dom string, console []string) {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "timeline.html")
	require.NoError(t, os.WriteFile(file, []byte(page), 0o666))
	cmd := exec.CommandContext(t.Context(), "chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--user-data-dir="+filepath.Join(dir, "profile"),
		"--enable-logging=stderr", "--window-size=1400,1000", "--dump-dom", "file://"+file)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	var log bytes.Buffer
	cmd.Stderr, cmd.SysProcAttr = &log, &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	dumped, err := cmd.Output()
	require.NoError(t, err, log.String())
	for _, entry := range logEntry.Split(log.String(), -1) {
		// The browser's own pages, such as its address bar, load after a second and log too.
		if strings.HasPrefix(entry, "CONSOLE") && !browserSource.MatchString(entry) {
			console = append(console, entry)
		}
	}
	return scripts.ReplaceAllString(string(dumped), ""), console
}

func TestConsoleShowsThePagesOwnFaults(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "chromium")
	_, console := open(t, `<meta http-equiv="Content-Security-Policy" content="img-src 'none'">
<script>throw new Error("two\nlines")</script><img src="other.png">`)
	assert.Contains(t, strings.Join(console, ""), "Uncaught Error: two\nlines")
	assert.Contains(t, strings.Join(console, ""), "other.png")
}

// between is the text from one piece of markup up to the next.
func between(t *testing.T, dom, from, to string) string {
	t.Helper()
	_, rest, ok := strings.Cut(dom, from)
	require.True(t, ok, "the page lacks %s", from)
	part, _, _ := strings.Cut(rest, to)
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(part, " "))), " ")
}

func TestPageExplainsRecycledNode(t *testing.T) {
	t.Parallel()
	page, _ := pageOf(t, enginetest.RecycledNode, "nodeid-from-pod-events")
	dom := browse(t, page)

	assert.Contains(t, between(t, dom, `id="verdict">`, "</section>"), "got dropped at node/a: XfrmOutPolBlock")
	assert.Equal(t, "Look here first agent/a put endpoints[10.0.2.1]: node=198.18.0.2 nodeID=1 line 8 "+
		"It followed agent/a watch pod/db: update Meanwhile events of node/b, node/c were held from agent/a.",
		between(t, dom, `class="suspect">`, "</div>"))
	assert.Contains(t, between(t, dom, `id="rows">`, "</section>"), "deleted encrypt_keys[1] , after watch node/b: delete")
	assert.Regexp(t, `create: pod/db, .* call ADD db.1 .* watch pod/db: update .* put endpoints`, between(t, dom, `class="chain">`, "</ol>"))
	assert.Contains(t, between(t, dom, `<details open="" class="failed">`, "</details>"), "packet 10.0.2.1 udp: dropped")
	assert.Contains(t, between(t, dom, `<svg id="lanes"`, "</svg>"), "scenario operator kubelet agent/a node/a pod/web agent/b node/b agent/c node/c pod/db")
	_, lanes, _ := strings.Cut(dom, `<svg id="lanes"`)
	for _, mark := range []string{"span held", "hollow held", "solid late", "solid table", "stroke fault", "cause"} {
		assert.Contains(t, lanes, `class="`+mark+`"`)
	}
}

func TestPageExplainsUntaggedNAT(t *testing.T) {
	t.Parallel()
	page, _ := pageOf(t, enginetest.RestartedInstance, "gateway-nat-untagged")
	suspect := between(t, browse(t, page), `class="suspect">`, "</div>")
	assert.Contains(t, suspect, "cni/one put nat[one out 203.0.113.13]: action=ephemeral line 10 It followed cni/one call ADD one.2")
	assert.Contains(t, suspect, "at line 7: − nat[one out 203.0.113.13 gateway/main]: action=ephemeral + nat[one out 203.0.113.13]: action=ephemeral")
}

// TestLargePageWithMarkupInNames works the page with testdata/drive.js. That
// needs the page's security policy off, so the names must be safe without it.
func TestLargePageWithMarkupInNames(t *testing.T) {
	t.Parallel()
	const markup = `</script></title><!--<script><img src=x onerror=console.log(1)>`
	page, run := pageOf(t, `
name: "`+markup+`"
cluster: {nodes: 4, ipsec: true}
steps:
  - {crash: agent/n1, write: table/endpoints}
  - {create: pod/web, node: n2}
  - start: agent/n1
  - repeat: 300
    steps: [{update: node/n3, labels: {round: "${i}"}}, {update: pod/web, labels: {round: "${i}"}}, {send: pod/web, to: 10.9.9.9, expect: dropped}]
  - {update: pod/web, labels: {note: "`+markup+`"}}
  - {check: pod/web, status: {reason: "`+markup+`"}}`)
	require.GreaterOrEqual(t, len(run.Events), 5000)
	drive, err := os.ReadFile("testdata/drive.js")
	require.NoError(t, err)
	dom := browse(t, policy.ReplaceAllString(page, "")+"<script>"+string(drive)+"</script>")

	var seen struct {
		Name, Found, Clicked, Cause     string
		Images, Elements, Rows, Crashes int
	}
	require.NoError(t, json.Unmarshal([]byte(between(t, dom, `<output>`, "</output>")), &seen))
	assert.Equal(t, markup, seen.Name)
	assert.Zero(t, seen.Images)
	assert.Contains(t, seen.Found, markup)
	assert.Less(t, seen.Elements, len(run.Events), "with the whole run in view, the page draws less than it holds")
	assert.Equal(t, 200, seen.Rows, "a search shows a part at a time")
	assert.Equal(t, 1, seen.Crashes)
	assert.Contains(t, seen.Clicked, "crash endpoints[")
	assert.Contains(t, seen.Cause, "watch pod/web")
}

func TestPageFoldsWhatRealAgentsPrint(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "chromium")
	var page strings.Builder
	require.NoError(t, timeline.Write(&page, enginetest.AgentsRun(t, 5000)))
	dom := browse(t, page.String())

	assert.NotContains(t, dom, "<img")
	assert.Contains(t, between(t, dom, `id="inspector"`, "</aside>"), "printed around then flannel/a "+report.Printable(enginetest.Markup))
	assert.Regexp(t, `2 events flannel/a held node/b .* flannel/a printed 5000 lines$`, between(t, dom, `<details open="" class="failed">`, "</details>"))
	assert.Contains(t, between(t, dom, `<svg id="lanes"`, "</svg>"), "scenario ctl flannel/a node/a")
	// The write is the sixth event, and the page opens with it and the last in view.
	assert.Regexp(t, `(?s)<svg id="lanes".*class="solid table" d="M[1-9].*class="stroke fault" d="M[1-9]\d\d[. ]`, dom)
	assert.Less(t, strings.Count(dom, "<path"), 100)
}
