// The list of runs.

import { h } from "../dom.js";
import { card, command, empty, loaded, pill, select, soft, table } from "../components.js";
import { choose, need, place, query } from "../store.js";
import { ago, cost, duration, nameOf, toneOf } from "../words.js";

const RECENT = 12;
const PAGE = 50;
const STATES = [
  ["", "Every state"], ["working", "Under way"], ["waiting", "Needs you"], ["done", "Done"], ["undelivered", "Not delivered"],
  ["failed", "Failed"], ["cancelled", "Cancelled"], ["stalled", "Stalled"],
];

const standing = (run) => (run.error ? "error" : run.approvals ? "waiting" : run.standing.toLowerCase());
const label = (run) => (standing(run) === "waiting" ? "Needs you" : nameOf(standing(run)));
const folderOf = (repo) => repo.split("/").at(-1);

export function recentRuns() {
  const runs = need("runs").data?.runs ?? [];
  return h(".recent", h("h2", "Recent runs"),
    runs.slice(0, RECENT).map((run) =>
      h("a", { href: `#/${run.run_id}`, "aria-current": run.run_id === place().run && "true" },
        h("i.dot", { class: toneOf(standing(run)) }),
        h("span.title", run.title ?? run.run_id),
        soft(label(run), run.created && ` · ${ago(run.created)}`))),
    runs.length ? h("a.all", { href: "#/runs" }, "All runs") : h("p.soft", "None yet."));
}

export function runsPage() {
  const { text, state, repo, limit } = place().choices;
  const found = need(`runs${query({ text, state, repo, limit })}`);
  return [h("header.head", h("h1", "Runs")), h(".view", loaded(need("runs"), ({ runs, repositories }) =>
    (runs.length ? [filters(repositories), loaded(found, (page) => results(page.runs, Number(limit ?? PAGE)))] : welcome())))];
}

function filters(repositories) {
  const { text, state, repo } = place().choices;
  const isAmbiguous = (path) => repositories.some((other) => other !== path && folderOf(other) === folderOf(path));
  const named = repositories.map((path) => [path, isAmbiguous(path) ? path : folderOf(path)]);
  return h(".row.filters", { role: "search", "data-key": "filters" },
    h("input.grow", { type: "search", placeholder: "Search the runs", "aria-label": "Search the runs", value: text, oninput: (event) => choose({ text: event.target.value }) }),
    select("State", STATES, state, (state) => choose({ state })),
    select("Repository", [["", "Every repository"], ...named], repo, (repo) => choose({ repo })));
}

function results(runs, limit) {
  if (!runs.length) return card({}, empty("No run matches", "Try fewer words or filters."));
  const rows = runs.map((run) => run.error ? [[run.run_id, h(".soft", run.error)], pill("error"), "", "", "", ""] : [
    [h("a.strong", { href: `#/${run.run_id}` }, run.title), h(".soft", `${folderOf(run.repo)} · ${run.run_id}`)],
    pill(standing(run), label(run)),
    `${run.tasks_done} of ${run.tasks_total}`, cost(run.usage.cost_usd, run.usage), duration(run.seconds), ago(run.created),
  ]);
  return [card({}, table(["Requirement", "State", "#Tasks", "#Cost", "#Took", "#Started"], rows)),
    runs.length === limit && h("a.button", { href: `#/runs${query({ ...place().choices, limit: limit + PAGE })}` }, "Show older runs")];
}

function welcome() {
  return card({}, h(".welcome",
    empty("No runs yet", "Say what you want built, and come back to a checked branch."),
    h("a.button.primary", { href: "#/new" }, "Start the first run"),
    h("p.soft", "Or watch one on a small sample project, with no model or key:"),
    command("maestro demo")));
}
