
// The failing step, and beside it the rows that it involves.
function showFailure() {
  const packet = byID(failure.packet);
  if (failure.inquiry) showCause(failure.inquiry);
  $("failure").hidden = false;
  fill($("verdict"), {}, [
    html("h2", {}, `${run.outcome === "known" ? "Known failure" : "Failing step"}, at line ${failure.line}`),
    html("h3", {}, failure.title),
    html("dl", {class: "facts"},
      (failure.facts ?? []).map(f => factView(f.label, f.text)),
      packet && factView("path", hopList(packet)),
      failure.worked && factView("worked", link(byID(failure.worked), `last at line ${byID(failure.worked).line}`)),
      factView("again", run.again)),
    failure.suspect && !failure.inquiry?.event && suspectView(byID(failure.suspect)),
  ]);
  fill($("rows"), {}, [
    html("h2", {}, packet ? "The rows that its packet used, and who wrote them" : "What it involves, and who wrote that"),
    failure.lookups?.map(lookupView) ?? faint("The failure names no row or object."),
  ]);
  $("verdict").querySelector(".path")?.scrollTo(0, 1e6);
  const suspect = $("rows").querySelector(".marked");
  if (suspect) $("rows").scrollTop = suspect.getBoundingClientRect().bottom - $("rows").getBoundingClientRect().bottom + 60;
}

const factView = (label, value) => [html("dt", {}, label), html("dd", {class: label}, value)];
const lastWrite = row => byID(row.writes.at(-1));
const isThere = row => !row.vanished && !["remove", "delete", "boot"].includes(lastWrite(row).type);

function lookupView(lookup) {
  const rows = lookup.rows ?? [], there = rows.filter(isThere).length;
  const state = lookup.searched ? "searched" : there ? "" : rows.length ? "gone" : "no such row";
  // In a whole table, what did not change since the packet got through is not the news.
  const news = rows.filter(row => !failure.worked || row.changed || rows.length <= 2)
    .sort((a, b) => lastWrite(a).id - lastWrite(b).id)
    .filter((row, i, all) => i >= all.length - 6 || lastWrite(row).id === failure.suspect);
  const rest = rows.filter(row => !news.includes(row));
  const held = !there && lookup === failure.lookups.at(-1) ? (lookup.agents ?? []).map(informant => unseen({informant, id: events.length + 1})) : [];
  return html("div", {class: "lookup"},
    html("div", {class: "mono"}, html("b", {}, lookup.name), " ", faint([lookup.node && `on node/${lookup.node}`, state].filter(Boolean).join(": ")),
      held.map(kept => kept.length && tag("held", `${kept[0].actor} has yet to hear of ${objectsOf(kept)}`))),
    news.map(historyView),
    rest.length && folded(plural(rest.length, news.length ? "other row" : "unchanged row"), () => paged(rest, historyView)));
}

function historyView(row) {
  const last = lastWrite(row), earlier = row.writes.slice(0, -1).map(byID);
  const old = e => {
    const view = eventRow(e);
    view.classList.add("old");
    return view;
  };
  const trigger = !isThere(row) && byID(last.cause);
  const view = eventRow(last, trigger && faint(`, after ${textOf(trigger)}`), row.changed && tag("table", "changed"), row.vanished && tag("fault", "no longer in the kernel"));
  view.classList.toggle("marked", last.id === failure.suspect);
  return earlier.length > 1 ? html("div", {}, view, folded(plural(earlier.length, "earlier write"), () => paged(earlier, old)))
    : html("div", {}, earlier.map(old), view);
}

// suspectView says why the trace alone points at a write.
function suspectView(write) {
  const held = unseen(write), trigger = byID(write.cause);
  const lookup = failure.lookups.find(l => l.rows?.some(row => row.changed && lastWrite(row) === write));
  const reason = (label, ...content) => html("p", {}, html("b", {}, label), " ", content);
  return html("div", {class: "suspect"},
    html("p", {class: "bad"}, html("b", {}, "A lead, from the trace alone")),
    eventRow(write),
    trigger && reason("It followed", link(trigger, `${trigger.actor} ${textOf(trigger)}`)),
    held.length && reason("Meanwhile", `events of ${objectsOf(held)} were held from ${write.informant}.`),
    lookup && [reason("Since", `the packet last arrived, at line ${byID(failure.worked).line}:`), difference(lookup)]);
}

// difference compares the rows of a lookup with what they were when the packet got through.
function difference(lookup) {
  const line = (sign, tone, write) => write?.type === "put" && html("p", {class: `mono diff ${tone}`}, `${sign} ${write.text.replace(/^put /, "")}`);
  const changed = lookup.rows.filter(row => row.changed).slice(-6);
  return [
    changed.map(row => line("−", "fault", byID(row.writes.findLast(id => id < failure.worked)))),
    changed.map(row => line("+", "arrived", lastWrite(row))),
  ];
}
