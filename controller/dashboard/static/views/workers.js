// The workers and controllers that are up.

import { h } from "../dom.js";
import { card, empty, loaded, pill, prose, soft, spaced, table } from "../components.js";
import { need } from "../store.js";
import { ago, counted, hasStopped, nameOf } from "../words.js";

export function workers(run) {
  const jobs = (id) => run.spans.filter((span) => span.worker === id);
  const running = (id) => jobs(id).filter((span) => span.outcome === "running").map((span) => h("code", span.job));
  return loaded(need("workers"), (present) => {
    const alive = present.filter((each) => each.pool === run.pool);
    const gone = [...new Set(run.spans.map((span) => span.worker))].filter((id) => !alive.some((each) => each.id === id));
    const rows = [
      ...alive.map((each) => [h("code", each.id), [nameOf(each.service), each.roles.length > 0 && soft(` for ${each.roles.join(", ")}`)],
        each.draining ? pill("draining") : pill("done", "Alive"), spaced(running(each.id), " "), each.slots || "", jobs(each.id).length, ago(each.since)]),
      ...gone.map((id) => [h("code", id), "Worker", pill("ended"), "", "", jobs(id).length, ""]),
    ];
    const unserved = !hasStopped(run) && !alive.some((each) => each.service === "worker");
    return [
      unserved && h("p.past", prose(`No worker serves this run. ${run.pool === "shared" ? "Start one with `maestro worker`." : "Resume starts one."}`)),
      card({ title: "Processes", aside: soft(`${counted(run.queued, "job")} queued · sandbox: ${run.sandbox}`) }, rows.length
        ? table(["Process", "Service", "State", "Working on", "#Slots", "#Jobs taken", "#Started"], rows)
        : empty("No worker yet", "A worker appears here as soon as it starts.")),
    ];
  });
}
