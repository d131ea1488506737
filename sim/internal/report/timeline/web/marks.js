
// spans are the stretches in which a process is down or paused, or events are held from it.
const spans = [];
{
  const down = new Map(), holds = new Map(), end = events.length + 0.5;
  for (const e of events) {
    if (["start", "resume", "stop", "crash"].includes(e.type) && down.has(e.actor)) {
      down.get(e.actor).to = e.id;
      down.delete(e.actor);
    }
    if (["stop", "crash", "pause"].includes(e.type)) {
      down.set(e.actor, {lane: e.lane, from: e.id, to: end, kind: {stop: KINDS.stopped, crash: KINDS.crashed, pause: KINDS.paused}[e.type]});
      spans.push(down.get(e.actor));
    } else if (e.type === "held" && holds.get(e.actor)?.to > e.id) {
      holds.get(e.actor).to = Math.max(holds.get(e.actor).to, e.until ?? end);
    } else if (e.type === "held") {
      holds.set(e.actor, {lane: e.lane, from: e.id, to: e.until ?? end, kind: KINDS.holding});
      spans.push(holds.get(e.actor));
    }
  }
}

function spanView(span) {
  const x = Math.max(0, xOf(span.from)), end = Math.min(viewport.clientWidth, xOf(span.to));
  return svg("rect", {class: span.kind.style, x, width: Math.max(0, end - x), y: yOf(span.lane) - 8, height: 16, rx: 3});
}

function kindOf(e) {
  if (e.output) return e.warning ? KINDS.printedError : KINDS.printed;
  if (e.overtaken) return KINDS.overtaken;
  return {
    put: KINDS.put, remove: KINDS.remove, create: KINDS.apiWrite, update: KINDS.apiWrite, delete: KINDS.apiWrite, held: KINDS.held,
    start: KINDS.start, boot: KINDS.start, resume: KINDS.resume, released: KINDS.resume, step: KINDS.step, stop: KINDS.step, pause: KINDS.pause,
    crash: KINDS.fault, failed: KINDS.fault,
  }[e.type] ?? (e.warning ? KINDS.error : KINDS.seen);
}

// figureOf is how an event is drawn: its marks, each on a lane, and the line across lanes that it may have.
function figureOf(e) {
  if (e.type !== "packet") {
    return {marks: [{kind: kindOf(e), lane: laneOf(e)}], line: e.kernel && e.type !== "boot" && {kind: KINDS.writer, stops: [e.lane, e.kernel]}};
  }
  const stops = [e.lane, ...(e.hops ?? []).map(hop => hop.lane)].filter((lane, i, all) => lane !== all[i - 1]);
  const [path, first, hop, last] = e.warning ? [KINDS.lostPath, KINDS.lostSent, KINDS.lostHop, KINDS.fault] : [KINDS.path, KINDS.sent, KINDS.hop, KINDS.delivered];
  return {marks: stops.map((lane, i) => ({kind: i === stops.length - 1 ? last : i ? hop : first, lane})), line: stops.length > 1 && {kind: path, stops}};
}

const figures = events.map(figureOf);

function marks(shown, inView) {
  const taken = new Set(), lines = [], glyphs = [];
  const fresh = (x, kind, lane) => taken.size < taken.add([Math.round(x / 2), kind.label, kind.style, lane].join()).size;
  for (const e of shown) {
    const x = xOf(e.id), {marks, line} = figures[e.id - 1];
    if (line && fresh(x, line.kind, line.stops[0])) {
      lines.push(svg("polyline", {class: line.kind.style, points: line.stops.map(lane => `${x},${yOf(lane)}`).join(" ")}));
    }
    for (const {kind, lane} of marks) if (inView(lane) && fresh(x, kind, lane)) glyphs.push(glyph(kind, x, yOf(lane)));
  }
  return [lines, glyphs];
}

// involved are the writes behind the failure.
const involved = (failure?.lookups ?? []).flatMap(l => (l.rows ?? []).filter(row => !l.searched || row.changed)).map(lastWrite).slice(-50);

// highlights ring the writes behind the failure, and trace the selected event to its step.
function highlights() {
  const at = e => [xOf(e.id), yOf(laneOf(e))];
  const ring = (e, kind) => glyph(kind, ...at(e));
  const links = chain(selected).slice(-50), suspect = byID(failure?.suspect);
  return [
    links.slice(1).map((e, i) => {
      const [x0, y0] = at(links[i]), [x1, y1] = at(e), bend = y0 === y1 ? y0 - LANE * 0.8 : y1;
      return svg("path", {class: KINDS.causeLine.style, d: `M${x0} ${y0}Q${y0 === y1 ? (x0 + x1) / 2 : x0} ${bend} ${x1} ${y1}`});
    }),
    links.slice(0, -1).map(e => ring(e, KINDS.cause)),
    involved.map(e => ring(e, KINDS.involved)),
    suspect && ring(suspect, KINDS.involved),
    ring(selected, KINDS.selected),
    suspect && suspectNote(...at(suspect)),
  ];
}

// suspectNote stands to the left of its mark, unless the lanes' names would cover it there.
function suspectNote(x, y) {
  const text = !failure.inquiry?.found ? "lead" : failure.inquiry.missing ? "a write was due" : "cause";
  const left = x < LABELS || x - 13 - 6.7 * text.length > LABELS;
  return svg("text", {class: "note", "text-anchor": left ? "end" : "start", x: left ? x - 13 : x + 13, y: y + 15}, text);
}

// kindsInRun are the kinds of mark that this run can show, at any zoom and with any event selected.
function kindsInRun() {
  return new Set([
    figures.map(figure => [figure.marks.map(mark => mark.kind), figure.line?.kind]),
    spans.map(span => span.kind),
    KINDS.selected, KINDS.cause, KINDS.causeLine, KINDS.otherStep,
    failure && KINDS.failingStep,
    (involved.length || failure?.suspect) && KINDS.involved,
  ].flat(Infinity));
}
