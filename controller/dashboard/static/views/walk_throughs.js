// Each walk-through, with the page before the change and after it.

import { h } from "../dom.js";
import { card, fold, pill, soft } from "../components.js";
import { token } from "../store.js";

export function walks(run) {
  const rows = run.criteria.filter((row) => row.walk);
  return rows.length > 0 && card({ title: "In the browser" }, rows.map((row) => [
    h("p", pill(row.status), " ", h("code", row.criterion)),
    h(".walk",
      figure(run, "Before", row.walk.before, row.walk.on_base || "It works on the base too."),
      figure(run, "After", row.walk.after, row.evidence)),
    fold(`${row.node} ${row.criterion}`, soft("Requests, and the app's output"), () => h("pre", [...row.walk.traffic, "", row.walk.output].join("\n"))),
  ]));
}

function figure(run, side, id, note) {
  const src = `api/runs/${encodeURIComponent(run.run_id)}/screenshots/${encodeURIComponent(id)}?${new URLSearchParams({ token })}`;
  return h("figure",
    id && h("a", { href: src, target: "_blank" }, h("img", { src, alt: `The page ${side.toLowerCase()} the change` })),
    h("figcaption.soft", h("b", `${side}. `), note));
}
