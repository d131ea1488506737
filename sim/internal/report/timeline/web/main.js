
// select also puts the event in the address, so that it can be linked to.
function select(e) {
  if (!e) return;
  show(e);
  location.hash = e.id;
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
document.onkeydown = key => {
  if (key.target === $("filter") || key.ctrlKey || key.metaKey || key.altKey || !selected) return;
  const action = {
    ArrowLeft: () => select(byID(selected.id - 1)),
    ArrowRight: () => select(byID(selected.id + 1)),
    c: () => select(byID(selected.cause)),
    "+": $("zoom-in").onclick, "-": $("zoom-out").onclick, 0: $("zoom-all").onclick,
    "/": () => $("filter").focus(),
  }[key.key];
  if (action) key.preventDefault();
  action?.();
};

if (failure) showFailure();
// A cluster that could not be built has no events.
document.querySelector("main").hidden = events.length === 0;
if (events.length > 0) {
  showLegend();
  showSteps();
  showTables();
  showLanes();
  show(addressed());
}
