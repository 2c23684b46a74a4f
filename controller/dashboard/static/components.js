// The pieces that views are made of.

import { h } from "./dom.js";
import { act, link, place, state } from "./store.js";
import { counted, nameOf, toneOf } from "./words.js";

const MAX_DIFF_LINES = 3000;
const GIST_LINES = 6;
const PATCH_HEADING = /^(diff --git |index |--- |\+\+\+ )/;
const folds = new Map();

export const pill = (status, text = nameOf(status)) => h("span.pill", { class: toneOf(status) }, text);
export const soft = (...text) => h("span.soft", ...text);
export const taskLink = (id) => h("a.id", { href: link("tasks", { task: id }) }, id);
export const agentLink = (id) => h("a", { href: link("agents", { agent: id }) }, id);
export const spaced = (items, gap = ", ") => items.map((item, index) => [index ? gap : "", item]);
export const list = (items) => h("ul.list", items.map((item) => h("li", item)));
export const empty = (title, ...help) => h(".empty", h("strong", title), h("p", ...help));

/** Text in which `this` is code. It is split, not parsed, so nothing else in it has a meaning. */
export const prose = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));

export function card({ title, aside, tone, key = title }, ...body) {
  const head = title && h("header", h("h2", title), aside && h(".aside", aside));
  return h("section.card", { class: tone, "data-key": key }, head, ...body);
}

/** Shows what `need` gave, once it is there. */
export function loaded({ data, error }, draw) {
  return data ? draw(data) : error ? empty("This cannot be shown", prose(error)) : h(".empty.loading", "Loading…");
}

/** A column whose name starts with # holds numbers. On a narrow screen each row becomes a block. */
export function table(columns, rows) {
  const names = columns.map((name) => name.replace("#", ""));
  const kind = (index) => columns[index].startsWith("#") && "number";
  return h("table",
    h("thead", h("tr", names.map((name, index) => h("th", { scope: "col", class: kind(index) }, name)))),
    h("tbody", rows.map((row) => h("tr", row.map((cell, index) => h("td", { class: kind(index), "data-name": names[index] }, cell))))));
}

export function facts(pairs) {
  const given = Object.entries(pairs).filter(([, value]) => value && value.length !== 0);
  return h("dl.facts", given.map(([name, value]) => [h("dt", name), h("dd", value)]));
}

/** Its body is built only while it is open. */
export function fold(name, summary, body, openAtFirst = false) {
  const key = `${place().run} ${name}`;
  const open = folds.get(key) ?? openAtFirst;
  const onclick = (event) => {
    if (event.target.closest("a")) return;
    event.preventDefault();
    folds.set(key, !open);
    state.redraw();
  };
  return h("details", { open, "data-key": key }, h("summary", { onclick }, summary), open && h(".inside", body()));
}

export function meter(used, limit, label, warns = true) {
  const share = limit ? Math.min(used / limit, 1) : 0;
  const tone = !warns ? "good" : share >= 0.95 ? "bad" : share >= 0.75 ? "warn" : "busy";
  const roles = { role: "meter", "aria-label": label, "aria-valuenow": used, "aria-valuemax": limit };
  return h(".meter", { class: tone, ...roles }, h("i", { style: { width: `${share * 100}%` } }));
}

export function select(label, options, chosen, change) {
  return h("select", { "aria-label": label, onchange: (event) => change(event.target.value) },
    options.map(([value, text]) => h("option", { value, selected: value === (chosen ?? "") }, text)));
}

export function command(text) {
  const onclick = () => act(() => navigator.clipboard.writeText(text), "Copied.");
  return h(".command", h("code", text), navigator.clipboard && h("button.small", { onclick }, "Copy"));
}

/** A unified diff with line numbers. A long one is cut until the rest is asked for. */
export function diff(name, patch) {
  const all = patch.replace(/\n$/, "").split("\n");
  const first = all.findIndex((line) => line.startsWith("@@"));
  const lines = all.filter((line, index) => (first >= 0 && index >= first) || !PATCH_HEADING.test(line));
  const key = `${place().run} whole ${name}`;
  let [old, now] = [0, 0];
  const rows = (folds.get(key) ? lines : lines.slice(0, MAX_DIFF_LINES)).map((line) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [old, now] = [Number(hunk[1]), Number(hunk[2])];
    const kind = { "+": "added", "-": "removed", " ": "same" }[line[0]] ?? "hunk";
    const before = kind === "removed" || kind === "same" ? old++ : "";
    const after = kind === "added" || kind === "same" ? now++ : "";
    return h(".line", { class: kind }, h("i", before), h("i", after), h("span", line));
  });
  const more = lines.length - rows.length;
  const onclick = () => {
    folds.set(key, true);
    state.redraw();
  };
  return [
    rows.length > 0 && h(".diff", { tabindex: 0 }, rows),
    more > 0 && h(".row", h("button", { onclick }, `Show ${counted(more, "more line")}`)),
  ];
}

/** A changed file's path, with what happens to it beyond its lines. */
export function fileHeading(file) {
  return [h("code.grow", file.path), file.marks.map((mark) => pill(mark === "new" ? "new" : "waiting", nameOf(mark))), lineCounts(file)];
}

export function lineCounts({ added, removed, binary }) {
  return binary ? soft("binary") : h("span.counts", h("span.good", `+${added}`), " ", h("span.bad", `−${removed}`));
}

/** The start of a failure's message, which the server has given the assertion. */
export const gist = (message) => message.split("\n\n")[0].split("\n").slice(0, GIST_LINES).join("\n");

/** A failure's gist, and the rest on demand. */
export function output(name, message, selector = ".cause") {
  const start = gist(message);
  const rest = message.slice(start.length).replace(/^\n+/, "");
  return [h(selector, start), rest.trim() && fold(`${name} ${start}`, soft("The rest of the output"), () => h("pre.block", rest))];
}

/** Something that a gate or a judge found. */
export function finding(failure) {
  const where = failure.path && h("code", failure.line ? `${failure.path}:${failure.line}` : failure.path);
  const excuse = failure.owed_by ? `Owed by ${failure.owed_by}` : failure.advice && "Advice";
  return h(".finding",
    h(".row", pill(excuse ? "waiting" : "failed", failure.source), where, excuse && soft(excuse),
      failure.blamed.length > 0 && soft("blamed on ", spaced(failure.blamed.map(taskLink)))),
    output("finding", failure.message, "pre"));
}

export function criteria(rows) {
  return h(".criteria", rows.map((row) => h(".criterion", pill(row.status),
    h("div", h("div", row.runnable ? h("code", row.criterion) : row.criterion), h(".soft.evidence", row.evidence)))));
}
