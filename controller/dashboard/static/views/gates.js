import { h } from "../dom.js";
import { card, criteria, empty, finding, fold, pill, prose, soft, table } from "../parts.js";
import { counted } from "../words.js";

export function gates(run, choices) {
  const merged = (epoch) => Object.entries(epoch.inspections).map(([judge, inspection]) =>
    ({ name: `Epoch ${epoch.id}, merged`, by: judge, inspection }));
  const alone = (epoch) => run.attempts.filter((attempt) => attempt.epoch === Number(epoch.id)).map((attempt) =>
    ({ name: `Attempt ${attempt.id}`, by: attempt.agent, inspection: attempt.inspection, attempt: attempt.id }));
  const judged = [
    ...run.history.flatMap((epoch) => [...alone(epoch), ...merged(epoch)]),
    ...(run.verdict ? [{ name: "The final commit", by: "a clean checkout", inspection: run.verdict.inspection }] : []),
  ].filter(({ inspection }) => inspection.gates.length + inspection.failures.length + inspection.evidence.length).reverse();
  const first = judged.find((each) => choices.attempt && each.attempt === choices.attempt) ?? judged[0];
  return [
    card({ title: "Gates, newest first" }, judged.length
      ? h("div", judged.map((each) => inspection(each, each === first)))
      : empty("No gate has run yet", "Each attempt is checked alone, then merged with the others, and last on a clean checkout.")),
    run.owed.length > 0 && card({ title: "Owed by unfinished tasks", tone: "warn" }, run.owed.map(finding)),
    run.criteria.length > 0 && card({ title: "Acceptance criteria" }, criteria(run.criteria)),
  ];
}

function inspection({ name, by, inspection: { gates, failures, evidence } }, open) {
  const blocking = failures.filter((failure) => !failure.owed_by && !failure.advice);
  const skipped = gates.filter((gate) => gate.status === "skipped").length;
  const summary = [h("span.grow", h("span.strong", name), " ", soft(by)),
    skipped > 0 && pill("skipped", `${skipped} skipped`),
    blocking.length ? pill("failed", counted(blocking.length, "finding")) : pill("passed")];
  const judgements = evidence.map((each) => ({ ...each, evidence: each.detail, status: each.met ? "met" : each.met === null ? "unchecked" : "failed" }));
  return fold(`${name} ${by}`, summary, () => [
    failures.map(finding),
    gates.length ? table(["Gate", "Result", "Details"], gates.map((gate) => [h("code", gate.name), pill(gate.status), soft(prose(gate.details))])) : criteria(judgements),
  ], open);
}
