
// outputViews fold what each process printed, so that it does not bury what they did.
function outputViews(lines) {
  return [...new Set(lines.map(e => e.actor))].map(actor => {
    const own = lines.filter(e => e.actor === actor), errors = own.filter(e => e.warning).length;
    return folded([`${actor} printed ${plural(own.length, "line")}`, errors && tag("fault", plural(errors, "error"))], () => paged(own, eventRow));
  });
}

function stepView(step) {
  const count = (noun, tone, test) => {
    const n = step.events.filter(test).length;
    return n && tag(tone, `${n} ${noun}`);
  };
  const deeds = step.events.slice(1).filter(e => !e.output), lines = step.events.filter(e => e.output);
  const failed = step.number === failure?.step;
  const view = folded([
    faint(`${step.first.line} `), textOf(step.first),
    count("held", "held", e => e.type === "held"),
    count("overtaken", "late", e => e.overtaken),
    count("crashed", "fault", e => e.type === "crash"),
    count("dropped", "fault", e => e.type === "packet" && e.warning),
    count("logged as error", "fault", e => e.output && e.warning),
    faint(plural(deeds.length, "event")),
  ], () => [paged(deeds, eventRow), outputViews(lines)], failed);
  view.classList.toggle("failed", failed);
  return view;
}

function showSteps() {
  // The end matters most, so it is the beginning of a long run that is folded away.
  const early = steps.slice(0, -100);
  fill($("steps"), {}, [early.length && folded(plural(early.length, "earlier step"), () => paged(early, stepView)), steps.slice(-100).map(stepView)]);
}

function showTables() {
  const tables = run.tables ?? [];
  const tableView = t => [
    html("h3", {}, t.name),
    html("table", {}, html("tr", {}, t.columns.map(column => html("th", {}, column))),
      t.rows.map(row => html("tr", {}, row.map(cell => html("td", {}, cell))))),
  ];
  $("tables").hidden = tables.length === 0;
  for (const node of new Set(tables.map(t => t.node))) {
    $("tables").append(folded(`node/${node}`, () => tables.filter(t => t.node === node).map(tableView)));
  }
}
