package timeline_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
)

// size is that of a window's content, in CSS pixels.
type size struct{ width, height int }

var (
	laptop = size{1366, 660}
	narrow = size{700, 660}
)

func (s size) String() string { return fmt.Sprintf("%dx%d", s.width, s.height) }

type point struct{ X, Y float64 }

// tab works a page as a person does, with the keyboard and the mouse. Each action
// returns when the page has drawn its result.
type tab struct {
	t       *testing.T
	browser *chromium
	session string
	loads   chan message

	mu      sync.Mutex
	console []string
}

// open shows a page in a new tab.
func open(t *testing.T, page string, window size) *tab {
	t.Helper()
	file := filepath.Join(t.TempDir(), "timeline.html")
	require.NoError(t, os.WriteFile(file, []byte(page), 0o666))
	return openFile(t, file, window)
}

// openFile shows a file in a new tab. The test fails if the page writes to the console,
// as it does when a script fails or when it asks for another file.
func openFile(t *testing.T, file string, window size) *tab {
	t.Helper()
	testenv.Privileged(t)
	testenv.Program(t, "chromium")
	browser, err := sharedBrowser()
	require.NoError(t, err)
	// A tab behind another draws no frames, so each has a window to itself.
	var target struct{ TargetID, SessionID string }
	require.NoError(t, browser.call("", "Target.createTarget", params{"url": "about:blank", "newWindow": true}, &target))
	require.NoError(t, browser.call("", "Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true}, &target))
	b := &tab{t: t, browser: browser, session: target.SessionID, loads: make(chan message, 1)}
	t.Cleanup(func() {
		assert.Empty(t, b.takeConsole(), "a script failed, or the page asked for another file")
		assert.NoError(t, browser.call("", "Target.closeTarget", params{"targetId": target.TargetID}, nil))
	})
	// The blank page must be done, or its load event would pass for the file's.
	b.eval(`new Promise(done => document.readyState === "complete" ? done() : onload = () => done())`, nil)
	browser.listen(b.session, b.notice)
	for _, domain := range []string{"Page", "Runtime", "Log"} {
		b.call(domain+".enable", params{}, nil)
	}
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	b.setSize(window)
	b.loading(func() { b.call("Page.navigate", params{"url": (&url.URL{Scheme: "file", Path: file}).String()}, nil) })
	return b
}

func (b *tab) notice(event message) {
	switch event.Method {
	case "Page.loadEventFired":
		select {
		case b.loads <- event:
		default:
		}
	case "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded":
		b.mu.Lock()
		defer b.mu.Unlock()
		b.console = append(b.console, string(event.Params))
	}
}

// takeConsole returns what the page has written to the console since the last call.
func (b *tab) takeConsole() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	entries := b.console
	b.console = nil
	return entries
}

func (b *tab) call(method string, p params, result any) {
	b.t.Helper()
	require.NoError(b.t, b.browser.call(b.session, method, p, result))
}

// eval stores the value of a JavaScript expression, or of the promise that it gives.
func (b *tab) eval(expression string, value any) {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", params{"expression": expression, "returnByValue": true, "awaitPromise": true}, &reply)
	require.Empty(b.t, string(reply.ExceptionDetails), expression)
	if value != nil {
		require.NoError(b.t, json.Unmarshal(reply.Result.Value, value), expression)
	}
}

// each returns what a JavaScript function makes of each element that a selector matches.
func each[T any](b *tab, selector, function string) (values []T) {
	b.t.Helper()
	b.eval(fmt.Sprintf("[...document.querySelectorAll(%q)].map(%s)", selector, function), &values)
	return values
}

// one is like each, for a selector that must match exactly one element.
func one[T any](b *tab, selector, function string) T {
	b.t.Helper()
	values := each[T](b, selector, function)
	require.Len(b.t, values, 1, selector)
	return values[0]
}

func (b *tab) count(selector string) int {
	b.t.Helper()
	return len(each[int](b, selector, "() => 0"))
}

// text is the text of an element as it is laid out, with one space between words.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return strings.Join(strings.Fields(one[string](b, selector, "e => e.innerText")), " ")
}

func (b *tab) middle(selector string) point {
	b.t.Helper()
	return one[point](b, selector, "e => { const r = e.getBoundingClientRect(); return {x: r.x + r.width / 2, y: r.y + r.height / 2}; }")
}

// inView reports whether the middle of an element is in the window, with nothing over it.
// Marks of the time line may lie over each other, but not under the lanes' names or the axis.
func (b *tab) inView(selector string) bool {
	b.t.Helper()
	at := b.middle(selector)
	return one[bool](b, selector, fmt.Sprintf(`e => {
		const stack = document.elementsFromPoint(%f, %f);
		return e.ownerSVGElement ? e.ownerSVGElement.contains(stack[0]) && !stack.some(over => over.matches(".paper")) : e.contains(stack[0]);
	}`, at.X, at.Y))
}

func (b *tab) awaitFrame() {
	b.t.Helper()
	b.eval("new Promise(done => requestAnimationFrame(() => setTimeout(done)))", nil)
}

// loading waits for the page that an action leads to.
func (b *tab) loading(action func()) {
	b.t.Helper()
	action()
	_, err := b.browser.await(b.loads)
	require.NoError(b.t, err, "no page was loaded")
	b.awaitFrame()
}

func (b *tab) setSize(window size) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", params{"width": window.width, "height": window.height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// The protocol gives each modifier key a bit.
const (
	ctrlBit  = 2
	shiftBit = 8
)

// The browser does what a key usually does only if the event has the key's code.
var keyCodes = map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}

// hold keeps a key down until it has been typed so many times. A key is a character or
// a name from keyCodes, and may have "Shift+" before it.
func (b *tab) hold(key string, times int) {
	b.t.Helper()
	key, shifted := strings.CutPrefix(key, "Shift+")
	event := params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": keyCodes[key]}
	if shifted {
		event["modifiers"] = shiftBit
	}
	if key == "Enter" {
		event["text"] = "\r"
	} else if keyCodes[key] == 0 {
		event["text"] = key
	}
	for i := range times {
		event["autoRepeat"] = i > 0
		b.call("Input.dispatchKeyEvent", event, nil)
	}
	event["type"], event["autoRepeat"] = "keyUp", false
	b.call("Input.dispatchKeyEvent", event, nil)
}

func (b *tab) press(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		b.hold(key, 1)
	}
	b.awaitFrame()
}

func (b *tab) typeText(text string) {
	b.t.Helper()
	b.press(strings.Split(text, "")...)
}

// scrollTo brings an element to the middle of the window, unless it is in view.
func (b *tab) scrollTo(selector string) {
	b.t.Helper()
	if !b.inView(selector) {
		one[any](b, selector, `e => e.scrollIntoView({block: "center"})`)
		b.awaitFrame()
	}
	require.True(b.t, b.inView(selector), "%s is covered", selector)
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.scrollTo(selector)
	b.clickAt(b.middle(selector))
	b.awaitFrame()
}

// follow clicks on a link to another page.
func (b *tab) follow(selector string) {
	b.t.Helper()
	b.scrollTo(selector)
	b.loading(func() { b.clickAt(b.middle(selector)) })
}

func (b *tab) clickAt(at point) {
	b.t.Helper()
	for _, action := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", params{"type": action, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1}, nil)
	}
}

// ctrlWheel turns the wheel with Ctrl held. A negative distance zooms in.
func (b *tab) ctrlWheel(at point, distance int) {
	b.t.Helper()
	b.call("Input.dispatchMouseEvent", params{"type": "mouseWheel", "x": at.X, "y": at.Y, "deltaX": 0, "deltaY": distance, "modifiers": ctrlBit}, nil)
	b.awaitFrame()
}

func (b *tab) address() (address *url.URL) {
	b.t.Helper()
	address, err := url.Parse(one[string](b, "html", "() => location.href"))
	require.NoError(b.t, err)
	return address
}

func (b *tab) reload() {
	b.t.Helper()
	b.loading(func() { b.call("Page.reload", params{}, nil) })
}

// back presses the browser's Back button, which must lead to another page.
func (b *tab) back() {
	b.t.Helper()
	var history struct {
		CurrentIndex int
		Entries      []struct {
			ID  int
			URL string
		}
	}
	b.call("Page.getNavigationHistory", params{}, &history)
	previous := history.Entries[history.CurrentIndex-1]
	page, _, _ := strings.Cut(history.Entries[history.CurrentIndex].URL, "#")
	require.NotContains(b.t, previous.URL, page, "Back stays on the page")
	b.loading(func() { b.call("Page.navigateToHistoryEntry", params{"entryId": previous.ID}, nil) })
}
