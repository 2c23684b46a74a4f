// What a person must see first: what needs them, why the run failed, or how to take its result.

import { h } from "../dom.js";
import { card, command, diff, finding, prose, soft } from "../parts.js";
import { act, ask, link } from "../store.js";
import { counted, quoted } from "../words.js";

const MAX_FINDINGS = 5;

export function attention(run) {
  if (run.approvals.length) return run.approvals.map((approval) => request(run, approval));
  if (run.state === "FAIL") return failure(run);
  if (run.state === "WAITING") return waiting(run);
  if (run.state === "DONE") return done(run);
  return run.stalled && card({ title: "Nothing is driving this run", tone: "warn" },
    h("p", "Its controller was interrupted, or has not started. Nothing is lost: Resume goes on from where it was."));
}

function request(run, approval) {
  const onsubmit = (event) => {
    event.preventDefault();
    const answer = { id: approval.id, decision: event.submitter.value, note: event.target.note.value };
    act(() => ask(`runs/${run.run_id}/decide`, answer), "Your decision is recorded.");
  };
  const asks = approval.wants_answer;
  const files = approval.detail.startsWith("diff --git") && approval.detail.split(/^(?=diff --git )/m);
  return card({ title: "Needs you", tone: "warn", key: approval.id, aside: soft(`${approval.agent} · ${approval.job}`) },
    h("p.lead", prose(approval.question)),
    files ? files.map((patch) => h(".file", h("code.soft", fileOf(patch)), diff(patch))) : approval.detail && h("pre.block", approval.detail),
    h("form.row", { onsubmit },
      h("textarea.grow", { name: "note", rows: 1, required: asks, "aria-label": asks ? "Your answer" : "A note for the agent",
        placeholder: asks ? "Your answer" : "A note (optional)" }),
      h("button.primary", { value: "APPROVED" }, asks ? "Answer" : "Approve"),
      asks && h("button", { value: "APPROVED", formnovalidate: true }, "Yes"),
      h("button", { value: "REJECTED", formnovalidate: true }, asks ? "No" : "Reject")));
}

/** Its first line, or only the path if that is the same on both sides. */
const fileOf = (patch) => patch.slice(0, patch.indexOf("\n")).replace(/^diff --git a\/(.+) b\/\1$/, "$1");

function failure(run) {
  // The reason repeats the findings on its later lines, unless the run was stopped from outside.
  const found = run.resumable ? [] : run.setback;
  const blamed = found.flatMap((each) => each.blamed);
  const attempt = run.attempts.findLast((each) => blamed.includes(each.task));
  return card({ title: run.resumable ? "Why it stopped" : "Why it failed", tone: "bad" },
    h("p.lead", prose(found.length ? run.reason.split("\n")[0] : run.reason)),
    found.slice(0, MAX_FINDINGS).map(finding),
    h(".row",
      attempt?.commit && h("a.button", { href: link("changes", { attempt: attempt.id }) }, `Code of ${attempt.id}`),
      attempt && h("a.button", { href: link("agents", { agent: attempt.agent, job: attempt.id }) }, "Its transcript"),
      found.length > MAX_FINDINGS && h("a.button", { href: link("gates") }, `All ${found.length} findings`),
      h("a.button", { href: link("log", { problems: 1 }) }, "Problems in the log"),
      soft(run.commit === run.base ? "No code was delivered." : "The branch holds only the epochs that passed.")));
}

function waiting(run) {
  const onsubmit = (event) => {
    event.preventDefault();
    act(() => ask(`runs/${run.run_id}/resume`, { max_cost: event.target.cap.value }), "Resuming.");
  };
  return card({ title: "Needs you", tone: "warn" }, h("p.lead", prose(run.reason)),
    run.limits.max_cost !== null && h("form.row", { onsubmit },
      h("label.row", "New cap in US dollars", h("input", { name: "cap", type: "number", min: 0, step: "any", required: true })),
      h("button.primary", "Go on under this cap")));
}

function done(run) {
  const proof = run.proof.length > 0 && ` ${counted(run.proof.length, "check")} that failed or did not exist before now pass${run.proof.length > 1 ? "" : "es"}.`;
  return card({ title: "Ready to merge", tone: "good", aside: h("a", { href: link("changes") }, "Review the changes") },
    h("p", prose(run.reason), proof), command(`git -C ${quoted(run.repo)} merge ${run.branch}`));
}
