
// The failing step, and beside it the rows that it involves.
function showFailure() {
  const packet = byID(failure.packet);
  const fact = (label, value) => [html("dt", {}, label), html("dd", {class: label}, value)];
  $("failure").hidden = false;
  fill($("verdict"), {}, [
    html("h2", {}, `Failing step, at line ${failure.line}`),
    html("h3", {}, failure.title),
    html("dl", {class: "facts"},
      (failure.facts ?? []).map(f => fact(f.label, f.text)),
      packet && fact("path", hopList(packet)),
      failure.worked && fact("worked", link(byID(failure.worked), `last at line ${byID(failure.worked).line}`)),
      fact("again", run.again)),
  ]);
  fill($("rows"), {}, [
    html("h2", {}, packet ? "The rows that its packet used, and who wrote them" : "What it involves, and who wrote that"),
    failure.lookups?.map(lookupView) ?? faint("The failure names no row or object."),
  ]);
  const suspect = $("rows").querySelector(".suspect");
  if (suspect) $("rows").scrollTop = suspect.getBoundingClientRect().bottom - $("rows").getBoundingClientRect().bottom + 60;
}

const lastWrite = row => byID(row.writes.at(-1));
const isThere = row => !row.vanished && !["remove", "delete", "boot"].includes(lastWrite(row).type);

function lookupView(lookup) {
  const rows = lookup.rows ?? [], there = rows.filter(isThere).length;
  const state = lookup.searched ? plural(there, "row") : there ? "" : rows.length ? "gone" : "never written";
  // In a whole table, what did not change since the packet got through is not the news.
  const news = rows.filter(row => !lookup.searched || !failure.worked || row.changed)
    .sort((a, b) => lastWrite(a).id - lastWrite(b).id)
    .filter((row, i, all) => i >= all.length - 6 || lastWrite(row).id === failure.suspect);
  const rest = rows.filter(row => !news.includes(row));
  const held = !there && lookup === failure.lookups.at(-1) ? unseen({informant: `agent/${lookup.node}`, id: events.length + 1}) : [];
  return html("div", {class: "lookup"},
    html("div", {class: "mono"}, html("b", {}, lookup.name), " ", faint([lookup.node && `on node/${lookup.node}`, state].filter(Boolean).join(": ")),
      held.length && tag("held", `agent/${lookup.node} has yet to hear of ${objectsOf(held)}`)),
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
  const view = eventRow(last, row.changed && tag("table", "changed"), row.vanished && tag("fault", "no longer in the kernel"));
  return html("div", {},
    earlier.length > 2 ? folded(plural(earlier.length, "earlier write"), () => paged(earlier, old)) : earlier.map(old),
    last.id === failure.suspect ? html("div", {class: "suspect"}, view, grounds(last, row)) : view);
}

// grounds say why a write is the first to look at.
function grounds(write, row) {
  const held = unseen(write), trigger = byID(write.cause);
  const reasons = [
    row.changed && `differs from when the packet last arrived, at line ${byID(failure.worked).line}`,
    held.length && `was made while events of ${objectsOf(held)} were held from ${write.informant}`,
  ].filter(Boolean);
  return [
    html("p", {}, html("b", {class: "bad"}, "Look here first. "), reasons.length ? `This write ${reasons.join(", and ")}.` : "This is the latest write to what failed."),
    trigger && html("p", {}, html("b", {}, "It followed "), link(trigger, `${trigger.actor} ${textOf(trigger)}`)),
  ];
}
