// What each gate found.

import { h } from "../dom.js";
import { card, criteria, empty, finding, fold, pill, prose, soft, table } from "../components.js";
import { query } from "../store.js";
import { counted } from "../words.js";

const blockingOf = (inspection) => inspection.failures.filter((failure) => !failure.owed_by && !failure.advice);

/** Each time that a judge looked at a tree, newest first. `attempt`, `at`, `by` and `verdict` name it in an address. */
function judgements(run) {
  const standings = run.attempts.flatMap((attempt) => [...attempt.earlier, attempt].map(({ epoch, status, inspection }) => ({
    name: `Attempt ${attempt.id}`, note: `${attempt.agent}, epoch ${epoch}${status === "KEPT" ? ", kept" : ""}`,
    attempt: attempt.id, at: String(epoch), inspection })));
  const merged = (epoch) => Object.entries(epoch.inspections).map(([by, inspection]) =>
    ({ name: `Epoch ${epoch.id}, merged`, note: by, by, at: epoch.id, inspection }));
  const verdicts = (epoch) => run.verdicts.filter(({ id }) => id.split(".")[0] === epoch).map(({ id, commit, inspection }) =>
    ({ name: id === run.verdict?.id ? "The final commit" : `The final check of ${commit.slice(0, 7)}`, note: "a clean checkout", verdict: id, inspection }));
  return [...verdicts("0"), ...run.history.flatMap((epoch) => [...standings.filter(({ at }) => at === epoch.id), ...merged(epoch), ...verdicts(epoch.id)])]
    .filter(({ inspection }) => inspection.gates.length + inspection.failures.length + inspection.evidence.length).reverse();
}

export function gates(run, { attempt, at, by, verdict }) {
  const judged = judgements(run);
  const wanted = Object.entries({ attempt, at, by, verdict }).filter(([, value]) => value);
  const named = wanted.length ? judged.filter((each) => wanted.every(([name, value]) => each[name] === value)) : [];
  const chosen = named.find((each) => blockingOf(each.inspection).length) ?? named[0] ?? judged[0];
  const address = query({ attempt, at, by, verdict }); // A link opens its finding, even one that was closed before.
  return [
    card({ title: "Gates, newest first" }, judged.length
      ? h("div", judged.map((each) => inspection(each, address, each === chosen)))
      : empty("No gate has run yet", "Each attempt is checked alone, then merged with the others, and last on a clean checkout.")),
    run.owed.length > 0 && card({ title: "Owed by unfinished tasks", tone: "warn" }, run.owed.map(finding)),
    run.criteria.length > 0 && card({ title: "Acceptance criteria" }, criteria(run.criteria)),
  ];
}

function inspection({ name, note, verdict = "", inspection }, address, open) {
  const { gates, failures, evidence } = inspection;
  const blocking = blockingOf(inspection);
  const skipped = gates.filter((gate) => gate.status === "skipped").length;
  const summary = [h("span.grow", { "data-sought": open && (address || null) }, h("span.strong", name), " ", soft(note)),
    skipped > 0 && pill("skipped", `${skipped} skipped`),
    blocking.length ? pill("failed", counted(blocking.length, "finding")) : pill("passed")];
  const rows = evidence.map((each) => ({ ...each, evidence: each.detail, status: each.met ? "met" : each.met === null ? "unchecked" : "failed" }));
  return fold(`${name} ${note} ${verdict} ${address}`, summary, () => [
    failures.map(finding),
    gates.length ? table(["Gate", "Result", "Details"], gates.map((gate) => [h("code", gate.name), pill(gate.status), soft(prose(gate.details))])) : criteria(rows),
  ], open);
}
