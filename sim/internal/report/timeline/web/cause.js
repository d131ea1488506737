
// The cause, above the failed run and a passing one at the point where they part.
function showCause(inquiry) {
  const side = (title, moments, tone, absence) => html("div", {class: `side ${tone}`},
    html("p", {}, html("b", {}, title)),
    moments.map(momentView),
    !moments.some(m => m.decisive) && html("p", {class: "absence"}, absence));
  $("cause").hidden = false;
  $("cause").classList.toggle("found", inquiry.found);
  fill($("cause"), {}, [
    html("h2", {}, inquiry.found ? "Cause, shown by replay" : "No replay showed a cause"),
    html("dl", {class: "facts"}, inquiry.facts.map(f => factView(f.label, f.text))),
    inquiry.failing && html("div", {class: "sides"},
      side("This run", inquiry.failing, "fault", "The write does not come."),
      side(inquiry.other, inquiry.passing ?? [], "arrived", inquiry.missing ? "The row is right by then." : "There is no such write.")),
  ]);
}

// momentView fades what both runs have. An event of the other run is not on the time line, so it is no link.
function momentView(m) {
  const view = m.id ? eventRow(byID(m.id))
    : html("div", {class: "event other"}, html("span", {class: "actor"}, m.actor), html("span", {class: "text"}, m.text));
  view.classList.toggle("shared", m.shared && !m.decisive);
  view.classList.toggle("decisive", m.decisive);
  return view;
}
