// The execution log.

import { h } from "../dom.js";
import { card, empty, loaded, output, pill, select, soft } from "../components.js";
import { choose, link, need, query } from "../store.js";
import { clock } from "../words.js";

const TYPES = [
  ["", "Every action"], ["CODE_WRITE CODE_DELETE", "Code writes"], ["COMMAND", "Commands"], ["MODEL", "Model calls"],
  ["GATE VALIDATION VERDICT", "Gates"], ["CONTRACT", "Contracts"], ["PHASE MERGE EPOCH ROLLBACK", "The loop"],
  ["ACTION_REFUSED APPROVAL", "Refusals and approvals"], ["NETWORK DEPENDENCIES", "Network"],
];

export function log(run, choices) {
  const { agent, type, task, text, problems, all, epoch, before } = choices;
  const filter = (change) => choose({ before: "", ...change });
  const named = (names) => names.map((name) => [name, name]);
  const box = (name, label) => h("label.row.check",
    h("input", { type: "checkbox", checked: Boolean(choices[name]), onchange: (event) => filter({ [name]: event.target.checked && 1 }) }), label);
  return [
    h(".row.filters", { role: "search", "data-key": "filters" },
      h("input.grow", { type: "search", placeholder: "Search the log", "aria-label": "Search the log", value: text, oninput: (event) => filter({ text: event.target.value }) }),
      select("Agent", [["", "Every agent"], ...named([...new Set(["controller", "user", ...run.spans.map((span) => span.agent)])])], agent, (agent) => filter({ agent })),
      select("Task", [["", "Every task"], ...named(run.tasks.map((each) => each.id))], task, (task) => filter({ task })),
      select("Action", TYPES, type, (type) => filter({ type })),
      box("problems", "Problems only"), box("all", "Bookkeeping too")),
    card({ key: "entries" }, loaded(need(`runs/${run.run_id}/log${query({ agent, type, task, text, problems, epoch, before, brief: !all })}`), (page) => [
      page.events.length ? h(".log", page.events.map(entry))
        : empty("No entry matches", page.before ? "None in this stretch of the log. Older entries may." : "Try fewer filters."),
      (choices.before || page.before) && h(".row",
        choices.before && h("a.button", { href: link("log", { ...choices, before: "" }) }, "Newest"),
        page.before && h("a.button", { href: link("log", { ...choices, before: page.before }) }, "Older entries")),
    ])),
  ];
}

function entry(event) {
  return h(".entry", { class: event.problem && "problem", "data-key": event.cursor },
    h("time.soft", { datetime: event.timestamp, title: `${event.timestamp}, version ${event.ssot_version}` }, clock(event.timestamp)),
    h("span.who", event.agent_id), h("code.soft", event.action_type),
    h(".what", event.target, " ", event.status !== "ok" && event.status && [pill(event.status), " "], event.error ? output(event.cursor, event.error, "span.said") : soft(event.note)));
}
