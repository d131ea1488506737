"use strict";

// Everything that comes from a run goes into the page as a text node, never as markup.
const run = JSON.parse(document.getElementById("run").textContent);
const events = run.events, lanes = run.lanes ?? [], failure = run.failure;
events.forEach((e, i) => { e.id = i + 1; });
const byID = id => events[id - 1];
const $ = id => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
const faint = text => html("span", {class: "faint"}, text);
const tag = (tone, text) => html("span", {class: `tag ${tone}`}, text);

const steps = [];
for (const e of events) (steps[e.step] ??= {number: e.step, first: e, events: []}).events.push(e);

let selected = null;

function toneOf(e) {
  if (e.warning) return "fault";
  if (e.overtaken) return "late";
  switch (e.type) {
    case "put": case "remove": return "table";
    case "create": case "update": case "delete": return "api";
    case "held": case "released": case "pause": case "resume": return "held";
    case "start": case "stop": case "boot": case "step": return "life";
    case "packet": return "arrived";
    default: return "other";
  }
}

// chain is an event after all that led to it.
function chain(e) {
  const found = [];
  for (; e; e = byID(e.cause)) found.push(e);
  return found.reverse();
}

// unseen are the events that were being held from the maker of a write.
const heldEvents = events.filter(e => e.type === "held");
const unseen = write => heldEvents.filter(h => h.actor === write.informant && h.id < write.id && !(h.until <= write.id));

function objectsOf(held) {
  const names = [...new Set(held.map(h => h.object))];
  return names.slice(0, 4).join(", ") + (names.length > 4 ? ` and ${names.length - 4} more` : "");
}

// A step reads better without the braces of its flow map.
const textOf = e => e.type === "step" ? e.text.replace(/^\{(.*)\}$/s, "$1") : e.text;
const link = (e, text) => html("a", {href: `#${e.id}`, class: "mono"}, text);

// A lane's name decides how wide the column of actors is.
document.body.style.setProperty("--actor", `${Math.min(24, Math.max(11, ...lanes.map(lane => lane.name.length)))}ch`);

function eventRow(e, ...tags) {
  const [, verb, rest] = textOf(e).match(/^(\S*)(.*)$/s);
  return html("a", {href: `#${e.id}`, class: `event ${toneOf(e)}${e === selected ? " selected" : ""}`, "data-id": e.id},
    html("span", {class: "actor"}, e.actor),
    html("span", {class: "text"}, html("span", {class: "verb"}, verb), rest, e.overtaken && tag("late", "overtaken"), tags),
    html("span", {class: "where"}, `line ${e.line}`));
}

const PART = 200;

// pager is a button that puts the next part of a long list before itself, and goes with the
// last part. The function wrap puts the button in an element that suits the list.
function pager(items, render, wrap = button => button) {
  const more = html("button", {class: "more"}, `${items.length} more`), holder = wrap(more);
  let shown = 0;
  more.onclick = () => {
    const part = items.slice(shown, shown += PART).map(item => render(item));
    holder.before(...part);
    more.textContent = `${items.length - shown} more`;
    if (shown < items.length) return;
    // The keyboard would lose its place with the button.
    if (document.activeElement === more) (part[0].querySelector("a, summary") ?? part[0]).focus({preventScroll: true});
    holder.remove();
  };
  return holder;
}

// paged shows a long list a part at a time.
function paged(items, render, size = PART) {
  return html("div", {}, items.slice(0, size).map(item => render(item)), items.length > size && pager(items.slice(size), render));
}

// folded builds its content when it is first opened.
function folded(summary, build, open = false) {
  const details = html("details", {}, html("summary", {}, summary));
  details.ontoggle = () => {
    if (details.open && details.children.length === 1) fill(details, {}, [build()]);
  };
  details.open = open;
  details.ontoggle();
  return details;
}

function hopList(packet) {
  return html("ol", {class: "hops"}, (packet.hops ?? []).map(hop =>
    html("li", hop.dropped ? {class: "dropped"} : {},
      html("b", {}, hop.place), ` ${hop.point} `, hop.detail && faint(`${hop.detail} `),
      hop.dropped && html("b", {class: "bad"}, hop.dropped),
      hop.rows && html("div", {class: "faint"}, `reads ${hop.rows.join(", ")}`))));
}
