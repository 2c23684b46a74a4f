// The requirements tree, and each task's attempts.

import { h } from "../dom.js";
import { agentLink, card, criteria, empty, facts, gist, list, output, pill, soft, spaced, taskLink } from "../components.js";
import { link } from "../store.js";
import { nameOf } from "../words.js";

export function tasks(run, choices) {
  if (!run.nodes.length) return card({}, empty("No plan yet", "The planner writes the requirements tree, and it appears here."));
  const leaves = run.nodes.filter((node) => node.leaf);
  const chosen = run.nodes.find((node) => node.id === choices.task) ?? leaves.find((node) => node.status !== "DONE") ?? leaves[0];
  const children = Map.groupBy(run.nodes, (node) => node.parent);
  const branch = (parent) => children.has(parent) && h("ul.tree", children.get(parent).map((node) => h("li",
    h("a.item", { href: link("tasks", { task: node.id }), "aria-current": node === chosen && "true", onclick: reveal },
      h(".grow", h("span.id", node.id), " ", node.title,
        h(".soft", spaced([node.leaf && node.assignee, node.dependencies.length && `needs ${node.dependencies.join(", ")}`].filter(Boolean), " · "))),
      pill(node.status)),
    branch(node.id))));
  return h(".columns", card({ title: "Requirements" }, branch("")), details(run, chosen));
}

/** On a narrow screen the details lie beneath the tree. */
const reveal = () => document.querySelector("[data-key=chosen]").scrollIntoView({ block: "nearest" });

function details(run, node) {
  const paths = (patterns) => spaced(patterns.map((pattern) => h("code", pattern)), " ");
  const own = run.criteria.filter((row) => row.node === node.id);
  const attempts = run.attempts.filter((attempt) => attempt.task === node.id);
  return card({ title: node.id, aside: pill(node.status), key: "chosen" },
    h("p.written", node.description),
    facts({
      Agent: node.assignee && agentLink(node.assignee),
      Needs: spaced(node.dependencies.map(taskLink)),
      "Needed by": spaced(run.nodes.filter((other) => other.dependencies.includes(node.id)).map((other) => taskLink(other.id))),
      Scope: paths([...node.scope, ...node.extended_scope]),
      "May change tests": paths(node.changes_tests),
    }),
    node.feedback.length > 0 && [h("h3", "Sent back because"), list(node.feedback.map((text) => output(node.id, text)))],
    h("h3", "Criteria"),
    own.length ? criteria(own) : h("p.soft", "It has none of its own."),
    attempts.length > 0 && [h("h3", "Attempts"), h(".items", attempts.map((attempt) => h(".item",
      h(".grow", h("span.id", attempt.id), " ", attempt.summary,
        attempt.blame.length > 0 && h(".cause", gist(attempt.blame[0])),
        h(".row", soft(attempt.earlier.map((each) => `${nameOf(each.status).toLowerCase()} in epoch ${each.epoch}, then `), `epoch ${attempt.epoch}`),
          attempt.commit && h("a", { href: link("changes", { attempt: attempt.id }) }, "Code"),
          h("a", { href: link("gates", { attempt: attempt.id }) }, "Gates"),
          h("a", { href: link("agents", { agent: attempt.agent, job: attempt.id }) }, "Transcript"))),
      pill(attempt.status))))]);
}
