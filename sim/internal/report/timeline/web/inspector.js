
// The selected event, with what led to it and what came of it.
function showInspector(e) {
  const links = chain(e), held = unseen(e);
  const effects = events.filter(other => other.cause === e.id && !other.output);
  const lines = events.filter(other => other.output && other.actor === e.actor && other.step === e.step);
  const nearby = [...lines.filter(line => line.id < e.id).slice(-3), ...lines.filter(line => line.id > e.id).slice(0, 3)];
  const section = (title, ...content) => [html("h2", {}, title), content];
  // Retries make long chains, whose middle says the same again and again.
  const cut = Math.max(0, links.length - 14);
  $("inspector").replaceChildren();
  fill($("inspector"), {}, [
    section(`How event ${e.id} came about, at ${e.time}`, html("ol", {class: "chain"},
      links.map((link, i) => i > 3 && i <= 3 + cut ? i === 4 && html("li", {class: "faint"}, `${cut} more`) : html("li", {}, eventRow(link))))),
    e.hops && section("Path", hopList(e), e.frame && html("p", {class: "faint"}, `From frame ${e.frame} of capture.pcapng.`)),
    held.length && section(`What ${e.informant} had not yet seen`, paged(held.map(h => byID(h.cause) ?? h), eventRow, 3)),
    e.overtaken && section("Overtaken by", eventRow(byID(e.overtaken))),
    e.type === "held" && section("Held until", e.until ? eventRow(byID(e.until)) : faint("the end of the run")),
    effects.length && section("It led to", paged(effects, eventRow, 12)),
    nearby.length && section(`What ${e.actor} printed around then`, nearby.map(line => eventRow(line))),
  ]);
  $("inspector").scrollTop = 0;
}
