
// The selected event, with what led to it and what came of it.
function showInspector(e) {
  const held = unseen(e);
  const effects = events.filter(other => other.cause === e.id && !other.output);
  const lines = events.filter(other => other.output && other.actor === e.actor && other.step === e.step);
  const nearby = [...lines.filter(line => line.id < e.id).slice(-3), ...lines.filter(line => line.id > e.id).slice(0, 3)];
  const section = (title, ...content) => [html("h2", {}, title), content];
  $("inspector").replaceChildren();
  fill($("inspector"), {}, [
    section(`How event ${e.id} came about, at ${e.time}`, chainView(chain(e))),
    e.hops && section("Path", hopList(e), e.frame && html("p", {class: "faint"}, `From frame ${e.frame} of capture.pcapng.`)),
    e.changed && section("It changed", html("p", {class: "mono changed"}, e.changed.join(", "))),
    e.also && section("It also answered", paged(e.also.map(byID), eventRow, 3)),
    e.reads && section("It had read", paged(e.reads, readView, 4)),
    held.length && section(`What ${e.informant} had not yet seen`, paged(held.map(h => byID(h.cause) ?? h), eventRow, 3)),
    e.overtaken && section("Overtaken by", eventRow(byID(e.overtaken))),
    e.type === "held" && section("Held until", e.until ? eventRow(byID(e.until)) : faint("the end of the run")),
    effects.length && section("It led to", paged(effects, eventRow, 12)),
    nearby.length && section(`What ${e.actor} printed around then`, nearby.map(line => eventRow(line))),
  ]);
  // A long chain in a low inspector would hide its last link, which is the event itself.
  $("inspector").scrollTop = 0;
  const bottom = node => node.getBoundingClientRect().bottom;
  $("inspector").scrollTop = bottom($("inspector").querySelector(".chain")) - bottom($("inspector")) + 10;
}

// readView shows a read by the event that the reader was last shown of it.
const readView = read => html("div", {class: "read"},
  html("p", {class: "mono"}, read.name, " ", faint(read.saw ? "as of" : read.cached ? "not yet seen" : "never written")), read.saw && eventRow(byID(read.saw)));

// Retries make long chains, whose middle says the same again and again, so it starts folded.
function chainView(links) {
  const HEAD = 4, TAIL = 10, middle = links.slice(HEAD, -TAIL);
  const item = link => html("li", {}, eventRow(link));
  return html("ol", {class: "chain"}, middle.length < 2 ? links.map(item)
    : [links.slice(0, HEAD).map(item), pager(middle, item, button => html("li", {}, button)), links.slice(-TAIL).map(item)]);
}
