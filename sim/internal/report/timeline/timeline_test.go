package timeline_test

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/report"
)

var (
	scripts = regexp.MustCompile(`(?s)<script.*?</script>`)
	tags    = regexp.MustCompile(`<[^>]*>`)
	policy  = regexp.MustCompile(`<meta http-equiv="Content-Security-Policy"[^>]*>`)
)

// browse returns the document as the page's scripts leave it.
func browse(t *testing.T, page string) string {
	t.Helper()
	return scripts.ReplaceAllString(one[string](open(t, page, laptop), "html", "e => e.outerHTML"), "")
}

func TestConsoleShowsThePagesOwnFaults(t *testing.T) {
	t.Parallel()
	b := open(t, `<meta http-equiv="Content-Security-Policy" content="img-src 'none'">
<script>throw new Error("a fault")</script><img src="other.png">`, laptop)
	console := strings.Join(b.takeConsole(), "")
	assert.Contains(t, console, "Error: a fault")
	assert.Contains(t, console, "other.png")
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
	dom := browse(t, recycledNodePage(t))

	assert.Contains(t, between(t, dom, `id="verdict">`, "</section>"), "got dropped at node/a: XfrmOutPolBlock")
	assert.Equal(t, "A lead, from the trace alone agent/a put endpoints[10.0.2.1]: node=198.18.0.2 nodeID=1 line 8 "+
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

// TestLargePageWithMarkupInNames turns the page's security policy off, since the
// names must be safe without it.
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
	b := open(t, policy.ReplaceAllString(page, ""), laptop)
	assert.Equal(t, markup, b.text("h1"))

	b.typeText("/note")
	assert.Contains(t, b.text("#found"), markup)
	assert.Zero(t, b.count("img"))
	b.press("Escape", "0")
	assert.Less(t, b.count("*"), len(run.Events), "with the whole run in view, the page draws less than it holds")

	// The agent is down from its crash, where the band starts.
	crash := func() point {
		return one[point](b, "#lanes .span.fault", "e => { const r = e.getBoundingClientRect(); return {x: r.x, y: r.y + r.height / 2}; }")
	}
	b.typeText("/crash endpoints[")
	b.press("Enter", "Escape", "ArrowRight")
	b.ctrlWheel(crash(), -1200)
	b.clickAt(crash())
	assert.Contains(t, b.text(inspected), "crash endpoints[")
	b.press("c")
	assert.Contains(t, b.text(inspected), "watch pod/web")
}

func TestPageFoldsWhatRealAgentsPrint(t *testing.T) {
	t.Parallel()
	dom := browse(t, write(t, enginetest.AgentsRun(t, 5000)))

	assert.NotContains(t, dom, "<img")
	assert.Contains(t, between(t, dom, `id="inspector"`, "</aside>"), "printed around then flannel/a "+report.Printable(enginetest.Markup))
	assert.Regexp(t, `2 events flannel/a held node/b .* flannel/a printed 5000 lines$`, between(t, dom, `<details open="" class="failed">`, "</details>"))
	assert.Contains(t, between(t, dom, `<svg id="lanes"`, "</svg>"), "scenario ctl flannel/a node/a")
	// The write is the sixth event, and the page opens with it and the last in view.
	assert.Regexp(t, `(?s)<svg id="lanes".*class="solid table" d="M[1-9].*class="stroke fault" d="M[1-9]\d\d[. ]`, dom)
	assert.Less(t, strings.Count(dom, "<path"), 100)
}
