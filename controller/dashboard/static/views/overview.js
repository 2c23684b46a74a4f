// A run at a glance.

import { h } from "../dom.js";
import { card, empty, fold, gist, list, meter, pill, prose, soft, taskLink } from "../components.js";
import { link } from "../store.js";
import { cost, counted, duration, hasStopped, money, number, rollbacks } from "../words.js";
import { attention } from "./attention.js";
import { steer } from "./steer.js";
import { chart } from "./timeline.js";
import { walks } from "./walk_throughs.js";

const MAX_TASKS = 8;

export function overview(run, choices) {
  const gaps = [...run.not_checked, ...run.left_out.map((path) => `${path} was uncommitted, and is left out.`)];
  const proof = run.proof.map((check) => h("code", check.replace(/^`(.*)`$/s, "$1").split(/(?<=::)/).map((part) => [part, h("wbr")])));
  const expectations = run.changed_expectations.map((each) => fold(each.id, [h("code", each.id), ` ${each.what}`], () => [
    soft("Before"), h("pre", each.old), soft("Now"), h("pre", each.new), soft(`Allowed by ${each.allowed_by || "nobody"}. ${each.reason}`),
  ]));
  const notes = [
    ["Unproven", run.unproven.map((path) => h("code", path)), "warn"],
    ["Changed expectations", expectations, "warn"],
    ["Not checked", gaps.map(prose), "warn"],
    ["The reviewer's advice", run.advice.map(prose)],
    ["Assumed", run.assumptions.map(prose)],
    ["Proved by", proof],
  ].filter(([, items]) => items.length);
  return [
    !choices.epoch && attention(run),
    tiles(run),
    walks(run),
    !choices.epoch && steer(run),
    card({ title: "Timeline", aside: h("a", { href: link("timeline") }, "Details") }, chart(run)),
    h(".columns", { "data-key": "columns" },
      h(".stack", card({ title: "Tasks", aside: h("a", { href: link("tasks") }, "The whole tree") }, tasks(run)),
        run.requirement !== run.title && card({ title: "Requirement" }, h("p.written", run.requirement))),
      notes.length > 0 && h(".stack", notes.map(([title, items, tone]) => card({ title, tone }, some(title, items))))),
  ];
}

function some(name, items) {
  return [list(items.slice(0, 5)), items.length > 5 && fold(name, soft(`${number(items.length - 5)} more`), () => list(items.slice(5)))];
}

function tiles(run) {
  const done = run.tasks.filter((task) => task.status === "DONE").length;
  const met = run.criteria.filter((row) => row.status === "met").length;
  const cap = run.limits.max_cost;
  const tile = (name, view, value, ...under) => h("a.tile", { href: link(view) }, soft(name), h("b", value), under);
  const share = (name, view, part, whole) => tile(name, view, ...(whole ? [`${part} of ${whole}`, meter(part, whole, name, false)] : ["–", soft("None are written")]));
  const seconds = hasStopped(run) || run.ended ? run.seconds : Date.now() / 1000 - run.created - run.idle_seconds;
  return h(".tiles", { "data-key": "tiles" },
    share("Tasks done", "tasks", done, run.tasks.length),
    share("Criteria met", "gates", met, run.criteria.length),
    tile("Cost", "spending", cost(run.usage.cost_usd, run.usage), soft(counted(run.usage.tokens, "token"), cap !== null && `, cap ${money(cap)}`)),
    tile("Time", "timeline", duration(seconds), soft(`${counted(run.epochs, "epoch")}, ${rollbacks(run)}`)));
}

function tasks(run) {
  if (!run.tasks.length) return empty("No tasks yet", "They appear once the planner has read the repository.");
  const urgency = (task) => (task.status === "DONE" ? 2 : task.feedback.length ? 0 : 1);
  const shown = run.tasks.length > MAX_TASKS ? run.tasks.toSorted((a, b) => urgency(a) - urgency(b)).slice(0, MAX_TASKS) : run.tasks;
  return [
    h(".items", shown.map((task) => h(".item",
      h(".grow", taskLink(task.id), " ", task.title,
        h(".soft", task.assignee || "Not assigned yet", task.attempts > 1 && ` · ${counted(task.attempts, "attempt")}`),
        task.status !== "DONE" && task.feedback[0] && h(".cause", gist(task.feedback[0]))),
      pill(task.status)))),
    run.tasks.length > shown.length && h("a", { href: link("tasks") }, `${number(run.tasks.length - shown.length)} more`),
  ];
}
