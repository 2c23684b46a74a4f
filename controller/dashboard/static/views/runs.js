import { h } from "../dom.js";
import { card, command, empty, loaded, pill, soft, table } from "../parts.js";
import { need, place } from "../store.js";
import { ago, cost, duration, nameOf, stateOf, toneOf } from "../words.js";

const RECENT = 12;
const PAGE = 50;

const standing = (run) => (run.error ? "error" : run.approvals ? "waiting" : stateOf(run));
const label = (run) => (standing(run) === "waiting" ? "Needs you" : nameOf(standing(run)));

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
  const limit = Number(place().choices.limit ?? PAGE);
  return [h("header.head", h("h1", "Runs")), h(".view", loaded(need(limit === PAGE ? "runs" : `runs?limit=${limit}`), ({ runs }) => {
    if (!runs.length) return welcome();
    const rows = runs.map((run) => run.error ? [[run.run_id, h(".soft", run.error)], pill("error"), "", "", "", ""] : [
      [h("a.strong", { href: `#/${run.run_id}` }, run.title), h(".soft", `${run.repo.split("/").at(-1)} · ${run.run_id}`)],
      pill(standing(run), label(run)),
      `${run.tasks_done} of ${run.tasks_total}`, cost(run.usage.cost_usd, run.usage), duration(run.seconds), ago(run.created),
    ]);
    return [card({}, table(["Requirement", "State", "#Tasks", "#Cost", "#Took", "#Started"], rows)),
      runs.length === limit && h("a.button", { href: `#/runs?limit=${limit + PAGE}` }, "Show older runs")];
  }))];
}

function welcome() {
  return card({}, h(".welcome",
    empty("No runs yet", "Say what you want built, and come back to a checked branch."),
    h("a.button.primary", { href: "#/new" }, "Start the first run"),
    h("p.soft", "Or watch one on a small sample project, with no model or key:"),
    command("maestro demo")));
}
