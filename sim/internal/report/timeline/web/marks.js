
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
      down.set(e.actor, {lane: e.lane, from: e.id, to: end, tone: {stop: "other", crash: "fault", pause: "late"}[e.type]});
      spans.push(down.get(e.actor));
    } else if (e.type === "held" && holds.get(e.actor)?.to > e.id) {
      holds.get(e.actor).to = Math.max(holds.get(e.actor).to, e.until ?? end);
    } else if (e.type === "held") {
      holds.set(e.actor, {lane: e.lane, from: e.id, to: e.until ?? end, tone: "held"});
      spans.push(holds.get(e.actor));
    }
  }
}

function spanView(span) {
  const x = Math.max(0, xOf(span.from)), end = Math.min(viewport.clientWidth, xOf(span.to));
  return svg("rect", {class: `span ${span.tone}`, x, width: Math.max(0, end - x), y: yOf(span.lane) - 8, height: 16, rx: 3});
}

// Shapes differ as well as colours, for those who see few.
const shapes = {
  dot: ["solid", "m-2 0a2 2 0 1 0 4 0a2 2 0 1 0-4 0"],
  disc: ["solid", "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0"],
  circle: ["hollow", "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"],
  square: ["solid", "m-2.5-4h5v8h-5z"],
  box: ["hollow", "m-2-3.5h4v7h-4z"],
  diamond: ["solid", "m-4 0l4-4l4 4l-4 4z"],
  back: ["solid", "m-4 0l7-4.5v9z"],
  play: ["solid", "m4 0l-7-4.5v9z"],
  bar: ["solid", "m-1-6h2v12h-2z"],
  tick: ["solid", "m-0.5 3h1v5h-1z"],
  cross: ["stroke", "m-4-4l8 8m0-8l-8 8"],
};

function shapeOf(e) {
  if (e.output) return "tick";
  if (e.overtaken) return "back";
  return {
    put: "square", remove: "box", create: "diamond", update: "diamond", delete: "diamond", held: "circle",
    start: "play", resume: "play", boot: "play", released: "play", step: "bar", stop: "bar", pause: "bar",
    crash: "cross", failed: "cross",
  }[e.type] ?? (e.warning ? "circle" : "dot");
}

const glyph = (shape, tone, x, y) => svg("path", {class: `${shapes[shape][0]} ${tone}`, d: `M${x} ${y}${shapes[shape][1]}`});

function marks(shown, inView) {
  const taken = new Set(), lines = [], glyphs = [];
  const fresh = (x, ...what) => taken.size < taken.add([Math.round(x / 2), ...what].join()).size;
  const mark = (shape, tone, x, lane) => inView(lane) && fresh(x, lane, shape, tone) && glyphs.push(glyph(shape, tone, x, yOf(lane)));
  for (const e of shown) {
    const x = xOf(e.id), tone = toneOf(e);
    if (e.type === "packet") {
      const stops = [e.lane, ...(e.hops ?? []).map(hop => hop.lane)].filter((lane, i, all) => lane !== all[i - 1]);
      if (fresh(x, "path", tone, stops[0])) {
        lines.push(svg("polyline", {class: `stroke ${tone}`, points: stops.map(lane => `${x},${yOf(lane)}`).join(" ")}));
      }
      stops.slice(0, -1).forEach((lane, i) => mark(i ? "dot" : "circle", tone, x, lane));
      mark(e.warning ? "cross" : "disc", tone, x, stops.at(-1));
      continue;
    }
    if (e.kernel && e.type !== "boot" && fresh(x, "thread", e.lane)) {
      lines.push(svg("line", {class: `thread ${tone}`, x1: x, x2: x, y1: yOf(e.lane), y2: yOf(e.kernel)}));
    }
    mark(shapeOf(e), tone, x, laneOf(e));
  }
  return [lines, glyphs];
}

// highlights ring the writes behind the failure, and trace the selected event to its step.
function highlights() {
  const at = e => [xOf(e.id), yOf(laneOf(e))];
  const ring = (e, tone, r) => svg("circle", {class: `ring ${tone}`, cx: at(e)[0], cy: at(e)[1], r});
  const writes = (failure?.lookups ?? []).flatMap(l => (l.rows ?? []).filter(row => !l.searched || row.changed)).map(lastWrite);
  const links = chain(selected).slice(-50), suspect = byID(failure?.suspect);
  return [
    links.slice(1).map((e, i) => {
      const [x0, y0] = at(links[i]), [x1, y1] = at(e), bend = y0 === y1 ? y0 - LANE * 0.8 : y1;
      return svg("path", {class: "cause", d: `M${x0} ${y0}Q${y0 === y1 ? (x0 + x1) / 2 : x0} ${bend} ${x1} ${y1}`});
    }),
    links.slice(0, -1).map(e => ring(e, "life", 4.5)),
    writes.slice(-50).map(e => ring(e, "fault", 7)),
    suspect && ring(suspect, "fault", 7),
    selected && ring(selected, "life", 9.5),
    suspect && svg("text", {class: "note", "text-anchor": "end", x: at(suspect)[0] - 13, y: at(suspect)[1] + 15}, "look here first"),
  ];
}

function showLegend() {
  fill($("legend"), {}, [[
    ["diamond", "api", "API write"], ["dot", "other", "seen"], ["circle", "held", "held"], ["back", "late", "overtaken"],
    ["square", "table", "put"], ["box", "table", "delete"], ["disc", "arrived", "delivered"], ["cross", "fault", "drop, crash"],
    ...printed ? [["tick", "other", "log"]] : [],
  ].map(([shape, tone, name]) => html("span", {}, svg("svg", {}, glyph(shape, tone, 7, 7)), name))]);
}
