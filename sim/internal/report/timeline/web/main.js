
function select(e) {
  if (!e) return;
  show(e);
  writeAddress();
}

// The address links to the selected event. It is replaced, so that Back leaves the page.
// Browsers ignore a page that does so too often, so a key that repeats waits for its release.
let keyRepeats = false;
function writeAddress() {
  if (!keyRepeats) history.replaceState(null, "", `#${selected.id}`);
}

function setKeyRepeats(repeats) {
  const ended = keyRepeats && !repeats;
  keyRepeats = repeats;
  if (ended && selected !== addressed()) writeAddress();
}

function show(e) {
  if (!e || e === selected) return;
  selected = e;
  for (const row of document.querySelectorAll(".event.selected")) row.classList.remove("selected");
  for (const row of document.querySelectorAll(`.event[data-id="${e.id}"]`)) row.classList.add("selected");
  showInspector(e);
  reveal(e);
}

const addressed = () => byID(Number(location.hash.slice(1))) ?? byID(failure?.suspect) ?? byID(failure?.packet) ?? (failure ? events.at(-1) : events[0]);
window.onhashchange = () => show(addressed());
window.addEventListener("keydown", key => setKeyRepeats(key.repeat), {capture: true});
window.onkeyup = window.onblur = () => setKeyRepeats(false);

// A click with a modifier is left to the browser, which opens the link elsewhere.
document.onclick = click => {
  const target = click.target.closest("a[href^='#']");
  if (!target || click.ctrlKey || click.metaKey || click.shiftKey || click.altKey) return;
  click.preventDefault();
  select(byID(Number(target.hash.slice(1))));
};

document.onkeydown = key => {
  if (key.ctrlKey || key.metaKey || key.altKey || key.isComposing || !selected) return;
  const onTimeLine = act => () => {
    act();
    scrollToSelected();
  };
  const action = (key.target === $("filter") ? {
    ArrowDown: () => moveInFound(1),
    ArrowUp: () => moveInFound(-1),
    Enter: () => selectFound(key.shiftKey ? -1 : 1),
    Escape: closeFind,
  } : {
    ArrowLeft: onTimeLine(() => select(byID(selected.id - 1))),
    ArrowRight: onTimeLine(() => select(byID(selected.id + 1))),
    c: onTimeLine(() => select(byID(selected.cause))),
    "+": onTimeLine($("zoom-in").onclick),
    "=": onTimeLine($("zoom-in").onclick),
    "-": onTimeLine($("zoom-out").onclick),
    0: onTimeLine($("zoom-all").onclick),
    "/": openFind,
    Escape: closeFind,
  })[key.key];
  if (action) key.preventDefault();
  action?.();
};

if (failure) showFailure();
// A cluster that could not be built has no events.
document.querySelector("main").hidden = events.length === 0;
if (events.length > 0) {
  showLegend(kindsInRun());
  showFind();
  showSteps();
  showTables();
  showLanes();
  show(addressed());
}
