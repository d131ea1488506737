
// The time line is in the order of events, since most take no virtual time. Only
// what is in view is drawn, and only one mark of a kind on each spot.
const LANE = 22, AXIS = 34, MARGIN = 14, WIDEST = 26, LARGEST = 8e6;
const LABELS = 24 + 6.7 * Math.min(24, Math.max(9, ...lanes.map(lane => lane.name.length + 1)));
const viewport = $("viewport"), canvas = $("lanes");
let scale = 1, drawing = 0;

// Each event is one unit wide, but all the lines that programs printed share a few units.
// The event with an ID lies between edges[ID - 1] and edges[ID].
const printed = events.filter(e => e.output).length, lineWidth = Math.min(1, 0.2 * (events.length - printed + 1) / printed);
const edges = [0];
for (const e of events) edges.push(edges.at(-1) + (e.output ? lineWidth : 1));
const units = edges.at(-1);

// unitOf and its reverse idOf take fractions, and go on past both ends of the run.
function unitOf(id) {
  const i = Math.max(0, Math.min(events.length - 1, Math.floor(id - 0.5)));
  return edges[i] + (id - 0.5 - i) * (edges[i + 1] - edges[i]);
}

function idOf(unit) {
  let low = 0;
  for (let high = events.length - 1; low < high;) {
    const middle = Math.ceil((low + high) / 2);
    if (edges[middle] <= unit) low = middle;
    else high = middle - 1;
  }
  return low + 0.5 + (unit - edges[low]) / (edges[low + 1] - edges[low]);
}

const room = () => viewport.clientWidth - LABELS - 2 * MARGIN;
const xOf = id => LABELS + MARGIN + unitOf(id) * scale - viewport.scrollLeft;
const idAt = x => idOf((x + viewport.scrollLeft - LABELS - MARGIN) / scale);
const yOf = lane => AXIS + (lane + 0.5) * LANE - viewport.scrollTop;
const laneOf = e => e.kernel ?? e.lane;
const clip = (text, width) => text.length * 6.7 <= width ? text : width < 20 ? "" : text.slice(0, Math.floor(width / 6.7) - 1) + "…";

// zoomAt changes the scale, and keeps what is at the place x there.
function zoomAt(to, x) {
  const id = idAt(x);
  scale = Math.min(WIDEST, LARGEST / units, Math.max(to, room() / units));
  $("extent").style.width = `${Math.floor(LABELS + 2 * MARGIN + units * scale)}px`;
  viewport.scrollLeft += xOf(id) - x;
}

// zoom changes the scale around the selected event.
function zoom(to) {
  zoomAt(to, xOf(selected.id));
  reveal(selected);
}

// zoomAtPointer gives way to the selected event, if the zoom would push that out of view.
function zoomAtPointer(to, x) {
  const before = xOf(selected.id), wasInView = before >= LABELS && before <= viewport.clientWidth;
  zoomAt(to, x);
  if (wasInView) viewport.scrollLeft += overhang(xOf(selected.id));
  draw();
}

// overhang is how far a place lies outside the stretch in which a mark and its ring are whole.
const overhang = x => x - Math.max(LABELS + MARGIN, Math.min(viewport.clientWidth - MARGIN, x));

// reveal scrolls the lanes to an event. One that lies just at the edge moves no more than it must.
function reveal(e) {
  const x = xOf(e.id), y = yOf(laneOf(e));
  viewport.scrollLeft += Math.abs(overhang(x)) > MARGIN ? x - LABELS - room() / 2 : overhang(x);
  if (y < AXIS + LANE / 2 || y > viewport.clientHeight - LANE / 2) viewport.scrollTop += y - viewport.clientHeight / 2;
  draw();
}

// uncoveredHeight is the height of the window, less the inspector where that lies along its bottom.
function uncoveredHeight() {
  const inspector = $("inspector").getBoundingClientRect(), beside = inspector.left >= viewport.getBoundingClientRect().right;
  return document.documentElement.clientHeight - (beside ? 0 : inspector.height);
}

// scrollToSelected scrolls the window to the selected event's mark, if that cannot be seen.
// It shows the whole time line where that fits.
function scrollToSelected() {
  const y = viewport.getBoundingClientRect().top + yOf(laneOf(selected)), height = uncoveredHeight();
  if (y >= LANE / 2 && y <= height - LANE / 2) return;
  window.scrollBy(0, Math.max($("timeline").getBoundingClientRect().top - 10, y + LANE - height));
}

function draw() {
  const width = viewport.clientWidth, height = viewport.clientHeight;
  const first = Math.max(1, Math.floor(idAt(LABELS))), last = Math.min(events.length, Math.ceil(idAt(width)));
  const shown = steps.slice(byID(first)?.step, byID(last)?.step + 1);
  const inView = lane => yOf(lane) > AXIS - LANE && yOf(lane) < height + LANE;
  canvas.replaceChildren();
  fill(canvas, {width, height}, [
    shown.map(step => stepBand(step, 0, height)),
    lanes.map((_, i) => inView(i) && svg("line", {class: "rule", x1: 0, x2: width, y1: yOf(i), y2: yOf(i)})),
    spans.filter(s => s.from <= last && s.to >= first && inView(s.lane)).map(spanView),
    marks(events.slice(first - 1, last), inView),
    highlights(),
    svg("rect", {class: "paper", width: LABELS, height}),
    lanes.map((lane, i) => inView(i) && laneLabel(lane, i, width)),
    svg("rect", {class: "paper", width, height: AXIS}),
    shown.map(step => stepBand(step, 0, AXIS)),
    shown.map(stepLabel),
    clock(first, last),
    svg("rect", {class: "paper", width: LABELS, height: AXIS}),
    svg("text", {x: 0, y: 13}, "line, step"),
    svg("text", {x: 0, y: 28}, run.realTime ? "real time" : "virtual time"),
  ]);
}

function extentOf(step) {
  const x = Math.max(LABELS, xOf(step.first.id - 0.5));
  const end = xOf(step.events.at(-1).id + 0.5) + (step === steps.at(-1) ? MARGIN : 0);
  return {x, width: Math.max(0, Math.min(viewport.clientWidth, end) - x)};
}

function stepBand(step, y, height) {
  const failed = step.number === failure?.step, extent = extentOf(step);
  return (failed || step.number % 2 === 1 && extent.width > 1) && svg("rect", {class: (failed ? KINDS.failingStep : KINDS.otherStep).style, ...extent, y, height});
}

function stepLabel(step) {
  const {x, width} = extentOf(step), line = String(step.first.line);
  const words = textOf(step.first).replace(/^(\w+): ([^,]*).*$/s, "$1 $2");
  const text = width > 60 ? clip(`${line} ${words}`, width - 4) : width > line.length * 6.7 + 2 && line;
  return text && svg("text", {x: x + 2, y: 13, class: step.number === failure?.step ? "failed" : ""}, text);
}

function clock(first, last) {
  const labels = [];
  for (let id = first, free = 0, told = ""; id <= last; id++) {
    const {time} = byID(id), x = Math.max(LABELS + 2, xOf(id - 0.5));
    if (time === told || x < free) continue;
    labels.push(svg("text", {x, y: 28}, time));
    [told, free] = [time, x + time.length * 6.7 + 12];
  }
  return labels;
}

function laneLabel(lane, i, width) {
  const y = yOf(i), top = y - LANE / 2, isPod = lane.name.startsWith("pod/");
  return [
    i > 0 && lane.node !== lanes[i - 1].node && svg("line", {class: "divider", x1: 0, x2: width, y1: top, y2: top}),
    svg("text", {class: `lane${lane.name.startsWith("node/") ? " node" : ""}`, x: isPod ? 10 : 0, y: y + 4}, clip(lane.name, LABELS - 14)),
  ];
}

// eventAt finds the mark nearest to the pointer, or the step under it.
function eventAt(pointer) {
  const box = canvas.getBoundingClientRect(), x = pointer.clientX - box.left, y = pointer.clientY - box.top;
  if (x < LABELS) return undefined;
  if (y < AXIS) return steps[byID(Math.round(idAt(x)))?.step]?.first;
  const lane = Math.floor((y + viewport.scrollTop - AXIS) / LANE);
  return events.slice(Math.max(0, Math.floor(idAt(x - 8)) - 1), Math.ceil(idAt(x + 8)))
    .filter(e => e.lane === lane || e.kernel === lane || e.hops?.some(hop => hop.lane === lane))
    .sort((a, b) => Boolean(a.output) - Boolean(b.output) || Math.abs(xOf(a.id) - x) - Math.abs(xOf(b.id) - x))[0];
}

function showLanes() {
  $("extent").style.height = `${AXIS + (lanes.length + 0.5) * LANE}px`;
  viewport.onscroll = () => {
    cancelAnimationFrame(drawing);
    drawing = requestAnimationFrame(draw);
  };
  viewport.addEventListener("wheel", wheel => {
    if (!wheel.ctrlKey && !wheel.metaKey) return;
    wheel.preventDefault();
    zoomAtPointer(scale * Math.exp(-wheel.deltaY / 300), wheel.clientX - canvas.getBoundingClientRect().left);
  }, {passive: false});
  canvas.onmousemove = pointer => {
    const e = eventAt(pointer);
    viewport.title = e ? `${e.actor} ${textOf(e)}` : "";
    canvas.style.cursor = e ? "pointer" : "";
  };
  canvas.onclick = pointer => select(eventAt(pointer));
  $("zoom-in").onclick = () => zoom(scale * 2);
  $("zoom-out").onclick = () => zoom(scale / 2);
  $("zoom-all").onclick = () => zoom(0);
  window.onresize = () => zoom(scale);

  // A failure opens on the stretch from the step that began it to its end.
  const suspect = byID(failure?.suspect);
  const from = suspect ? unitOf(Math.min(chain(suspect)[0].id, ...unseen(suspect).slice(0, 1).map(h => h.id))) : units - 200;
  zoomAt(failure ? Math.min(14, room() / (units - from + 8)) : 0, LABELS);
  viewport.scrollLeft = viewport.scrollWidth;
}
