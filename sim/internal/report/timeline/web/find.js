
// found are the events that have all the words in the find box. The arrow keys move a
// cursor through them, which is an index, or -1 until it first moves.
let found = [], cursor = -1;

function find() {
  const words = $("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  found = words.length ? events.filter(e => words.every(word => `${e.actor} ${e.text}`.toLowerCase().includes(word))) : [];
  $("found").hidden = words.length === 0;
  $("filter").setAttribute("aria-expanded", words.length > 0);
  $("matches").replaceChildren(paged(found, e => fill(eventRow(e), {id: `match-${e.id}`, role: "option", tabindex: -1}, [])));
  $("matches").scrollTop = 0;
  setCursor(-1);
  // With the card at the top of the window, there is room for the list and the lanes below it.
  if (words.length) $("timeline").scrollIntoView();
}

function setCursor(index) {
  cursor = index;
  $("tally").textContent = (cursor < 0 ? "" : `${cursor + 1} of `) + plural(found.length, "event");
  $("matches").querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  $("filter").removeAttribute("aria-activedescendant");
  if (cursor < 0) return;
  const id = `match-${found[cursor].id}`;
  if (!$(id)) $("matches").querySelector(".more").click();
  $("filter").setAttribute("aria-activedescendant", id);
  fill($(id), {"aria-selected": true}, []).scrollIntoView({block: "nearest"});
}

function moveInFound(by) {
  if (found.length) setCursor(Math.max(0, Math.min(found.length - 1, cursor + by)));
}

// selectFound selects the event at the cursor. If that is selected already, it goes on to
// the next, as Enter does in a browser's own search.
function selectFound(by) {
  if (!found.length) return;
  if (cursor < 0 || found[cursor] === selected) setCursor(Math.max(0, cursor + by) % found.length);
  select(found[cursor]);
}

function openFind() {
  $("timeline").scrollIntoView();
  $("filter").focus();
  $("filter").select();
}

// closeFind gives the keys back to the time line.
function closeFind() {
  const wasOpen = !$("found").hidden;
  $("filter").value = "";
  $("filter").blur();
  find();
  if (wasOpen) scrollToSelected();
}

function showFind() {
  $("filter").oninput = find;
  $("matches").onclick = click => {
    const row = click.target.closest(".event");
    if (row) setCursor(found.indexOf(byID(Number(row.dataset.id))));
    $("filter").focus({preventScroll: true});
  };
}
