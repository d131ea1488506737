
// Shapes differ as well as colours, for those who see few. Each is a path from its middle.
const circle = r => `m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const SHAPES = {
  square: "m-2.5-4h5v8h-5z", box: "m-2-3.5h4v7h-4z", diamond: "m-4 0l4-4l4 4l-4 4z", back: "m-4 0l7-4.5v9z", play: "m4 0l-7-4.5v9z",
  warning: "m0-4l4 7h-8z", bar: "m-1-6h2v12h-2z", tick: "m-0.5 3h1v5h-1z", cross: "m-4-4l8 8m0-8l-8 8",
};

// A line or a band has no fixed shape, so it gives the legend a sample instead.
const SAMPLES = {line: "M11 3V19", curve: "M4 4Q4 17 18 17", span: "M2 5H20V17H2z", column: "M5 1H17V21H5z"};

// KINDS are all the marks of the time line, in the order of the legend. A mark is drawn only
// from here, so that none goes unexplained. Kinds with the same label share an entry.
const KINDS = {
  step: {label: "step, stop", style: "solid life", shape: SHAPES.bar},
  start: {label: "start", style: "solid life", shape: SHAPES.play},
  apiWrite: {label: "API write", style: "solid api", shape: SHAPES.diamond},
  seen: {label: "seen, other", style: "solid other", shape: circle(2)},
  held: {label: "held", style: "hollow held", shape: circle(3)},
  pause: {label: "pause", style: "solid held", shape: SHAPES.bar},
  resume: {label: "release, resume", style: "solid held", shape: SHAPES.play},
  overtaken: {label: "overtaken", style: "solid late", shape: SHAPES.back},
  put: {label: "put", style: "solid table", shape: SHAPES.square},
  remove: {label: "delete", style: "hollow table", shape: SHAPES.box},
  writer: {label: "to its writer", style: "thread table", sample: SAMPLES.line},
  sent: {label: "packet sent", style: "hollow arrived", shape: circle(3)},
  lostSent: {label: "packet sent", style: "hollow fault", shape: circle(3)},
  path: {label: "path", style: "stroke arrived", sample: SAMPLES.line},
  lostPath: {label: "path", style: "stroke fault", sample: SAMPLES.line},
  hop: {label: "hop", style: "solid arrived", shape: circle(2)},
  lostHop: {label: "hop", style: "solid fault", shape: circle(2)},
  delivered: {label: "delivered", style: "solid arrived", shape: circle(3.5)},
  fault: {label: "drop, crash, failed write", style: "stroke fault", shape: SHAPES.cross},
  error: {label: "error", style: "hollow fault", shape: SHAPES.warning},
  printed: {label: "printed line", style: "solid other", shape: SHAPES.tick},
  printedError: {label: "printed error", style: "solid fault", shape: SHAPES.tick},
  selected: {label: "selected", style: "ring life selected", shape: circle(9.5)},
  cause: {label: "its causes", style: "ring life", shape: circle(4.5)},
  causeLine: {label: "its causes", style: "cause", sample: SAMPLES.curve},
  involved: {label: "write behind the failure", style: "ring fault", shape: circle(7)},
  holding: {label: "events held", style: "span held", sample: SAMPLES.span},
  paused: {label: "paused", style: "span late", sample: SAMPLES.span},
  stopped: {label: "stopped", style: "span other", sample: SAMPLES.span},
  crashed: {label: "crashed", style: "span fault", sample: SAMPLES.span},
  otherStep: {label: "every other step", style: "band", sample: SAMPLES.column},
  failingStep: {label: "failing step", style: "failed", sample: SAMPLES.column},
};

const glyph = (kind, x, y) => svg("path", {class: kind.style, d: `M${x} ${y}${kind.shape}`});

function showLegend(used) {
  const kinds = Object.values(KINDS).filter(kind => used.has(kind));
  const swatch = kind => svg("svg", {}, kind.shape ? glyph(kind, 11, 11) : svg("path", {class: kind.style, d: kind.sample}));
  fill($("legend"), {}, [...new Set(kinds.map(kind => kind.label))].map(label =>
    html("li", {}, kinds.filter(kind => kind.label === label).map(swatch), label)));
}
