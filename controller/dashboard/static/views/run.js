// One run: its heading, the loop's phase, and the tabs.

import { h } from "../dom.js";
import { empty, loaded, pill, prose, select, soft } from "../components.js";
import { act, ask, choose, link, need, place, query, state } from "../store.js";
import { ago, hasStopped, nameOf, outcomeOf, toneOf } from "../words.js";
import { agents } from "./agents.js";
import { changes } from "./changes.js";
import { contracts } from "./contracts.js";
import { gates } from "./gates.js";
import { log } from "./log.js";
import { overview } from "./overview.js";
import { spending } from "./spending.js";
import { tasks } from "./tasks.js";
import { timeline } from "./timeline.js";
import { workers } from "./workers.js";

export const VIEWS = { overview, tasks, timeline, contracts, changes, gates, agents, log, spending, workers };

const PHASES = ["PLAN", "ASSIGN", "EXEC", "VALID", "COMMIT", "CHECK"];

export function runPage() {
  const { run: id, view, choices } = place();
  const now = need(`runs/${id}`);
  const shown = need(`runs/${id}${query({ epoch: choices.epoch })}`);
  const draw = Object.hasOwn(VIEWS, view) ? VIEWS[view] : () => empty("There is no such view", "Choose a tab above.");
  return loaded(now, (run) => [
    h("header.head",
      h(".heading",
        h("div", h("h1", run.title),
          h(".row.meta", h("span.state", { role: "status" }, pill(run.standing)),
            soft(run.repo.split("/").at(-1)), h("code.soft.wide", run.branch), soft(`started ${ago(run.created)}`))),
        actions(run)),
      h(".loop", phases(run), epochs(run, choices.epoch)),
      h("nav.tabs", { "aria-label": "Views" }, Object.keys(VIEWS).map((name) =>
        h("a", { href: link(name), "data-view": name, "aria-current": name === view && "page" }, nameOf(name),
          name === "overview" && run.approvals.length > 0 && h("b.count", run.approvals.length))))),
    h(".view", { "data-key": `view ${view}` },
      run.start_error && h(".past.bad", { role: "alert", "data-key": "start" }, "The run could not be started. ", prose(run.start_error)),
      choices.epoch && h(".past", { "data-key": "past" }, `This is the run as epoch ${choices.epoch} left it. `, shown.data?.not_recorded, " ",
        h("a", { href: link(view, { epoch: "" }) }, "Back to the latest")),
      loaded(shown, (then) => draw(then, choices))),
  ]);
}

function phases(run) {
  const reached = run.state === "DONE" ? PHASES.length : PHASES.indexOf(run.phase);
  return h("ol.phases", { class: run.state === "DONE" && "good", "aria-label": "The loop's phase" }, PHASES.map((phase, index) =>
    h("li", { class: index < reached ? "passed" : index === reached && toneOf(run.standing), "aria-current": index === reached && "step" }, phase)));
}

function epochs(run, chosen) {
  const ended = run.history.filter((epoch) => epoch.outcome !== "OPEN");
  const options = ended.map((epoch) => [epoch.id, `Epoch ${epoch.id}, ${outcomeOf(epoch)}`]);
  // What was chosen within one epoch may not exist in another.
  const change = (epoch) => choose({ epoch, attempt: "", job: "", before: "", at: "", by: "", verdict: "" });
  return select("Epoch", [["", run.epochs ? `Epoch ${run.epochs} (latest)` : "No epoch yet"], ...options], chosen, change);
}

function actions(run) {
  const post = (action, done) => act(() => ask(`runs/${run.run_id}/${action}`, {}), done);
  const cancel = () => confirm("Stop this run? Nothing is lost, and it can be resumed.") && post("cancel", "Cancelled.");
  const report = async () => ask(`runs/${run.run_id}/report`);
  const copy = () => act(async () => navigator.clipboard.writeText((await report()).markdown), "The report is on your clipboard, as Markdown.");
  const save = () => act(async () => {
    const href = URL.createObjectURL(new Blob([(await report()).html], { type: "text/html" }));
    h("a", { href, download: `maestro-${run.run_id}.html` }).click();
  });
  const asks = run.state === "WAITING" && run.approvals.length > 0 && !run.start_error;
  const resumable = run.stalled || (hasStopped(run) && run.resumable && !run.starting && !asks);
  const stoppable = run.starting || !["DONE", "FAIL"].includes(run.state);
  return h(".row.actions",
    hasStopped(run) && [
      navigator.clipboard && h("button", { onclick: copy, "data-key": "copy" }, "Copy report"),
      h("button", { onclick: save, "data-key": "save" }, "Save report")],
    stoppable && h("button", { onclick: cancel, "data-key": "cancel" }, "Cancel"),
    resumable && h("button.primary", { onclick: () => post("resume"), disabled: state.busy > 0, "data-key": "resume" }, "Resume"));
}
