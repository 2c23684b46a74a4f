// What a person must see first: what needs them, why the run failed, or how to take its result.

import { h } from "../dom.js";
import { card, command, diff, fileHeading, finding, prose, soft } from "../components.js";
import { act, ask, draft, dropDrafts, link, state } from "../store.js";
import { counted, quoted } from "../words.js";

const MAX_FINDINGS = 5;
const decided = new Set(); // approvals that this page has answered, or is answering

export function attention(run) {
  return [run.approvals.map((approval) => request(run, approval)), outcome(run), run.delivery.problem && undelivered(run)];
}

function outcome(run) {
  if (run.starting) return card({ title: "Starting" }, h("p", "A process is taking the run up. Cancel stops it."));
  if (run.cancelled) return cancelled(run);
  if (run.state === "FAIL") return failure(run);
  if (run.cap_reached) return cap(run);
  if (run.state === "WAITING") return !run.approvals.length && card({ title: "Waiting", tone: "warn" }, h("p.lead", prose(run.reason)), h("p", "Resume goes on."));
  if (run.state === "DONE") return !run.delivery.problem && done(run);
  return run.stalled && card({ title: "Nothing is driving this run", tone: "warn" },
    h("p", "Its controller was interrupted, or has not started. Nothing is lost: Resume goes on from where it was."));
}

function request(run, approval) {
  const onsubmit = (event) => {
    event.preventDefault();
    const answer = { id: approval.id, decision: event.submitter.value, note: event.target.note.value };
    decided.add(approval.id);
    act(async () => {
      try {
        await ask(`runs/${run.run_id}/decide`, answer);
      } catch (error) {
        decided.delete(approval.id);
        throw error;
      }
      dropDrafts(approval.id);
    }, "Your decision is recorded.");
  };
  const asks = approval.wants_answer;
  const disabled = decided.has(approval.id);
  return card({ title: "Needs you", tone: "warn", key: approval.id, aside: soft(`${approval.agent} · ${approval.job}`) },
    h("p.lead", prose(approval.question)),
    approval.files.map((file) => h(".file", h(".row", fileHeading(file)), diff(`${approval.id} ${file.path}`, file.patch))),
    !approval.files.length && approval.detail && h("pre.block", approval.detail),
    h("form.row", { onsubmit },
      h("textarea.grow", { ...draft(approval.id, "note"), rows: 1, required: asks, "aria-label": asks ? "Your answer" : "A note for the agent",
        placeholder: asks ? "Your answer" : "A note (optional)" }),
      h("button.primary", { value: "APPROVED", disabled }, asks ? "Answer" : "Approve"),
      asks && h("button", { value: "APPROVED", formnovalidate: true, disabled }, "Yes"),
      h("button", { value: "REJECTED", formnovalidate: true, disabled }, asks ? "No" : "Reject")));
}

function cancelled(run) {
  return card({ title: "Cancelled", tone: "warn" }, h("p", "Nothing more is spent, and nothing is lost: Resume goes on from where it was. ", soft(onBranch(run))));
}

function onBranch(run) {
  if (run.commit === run.base || run.delivery.problem) return "No code was delivered.";
  return "The branch holds only the epochs that passed.";
}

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
      soft(onBranch(run))));
}

/** The handler of a form whose fields go to the route that resumes a run. */
function resuming(run, form, done) {
  return (event) => {
    event.preventDefault();
    const given = Object.fromEntries(new FormData(event.target));
    act(async () => {
      await ask(`runs/${run.run_id}/resume`, given);
      dropDrafts(form);
    }, done);
  };
}

function cap(run) {
  const form = `${run.run_id} cap`;
  return card({ title: "Needs you", tone: "warn", key: "cap" }, h("p.lead", prose(run.cap_reached)),
    h("form.row", { onsubmit: resuming(run, form) },
      h("label.row", "New cap in US dollars", h("input", { ...draft(form, "max_cost"), type: "number", min: 0, step: "any", required: true })),
      h("button.primary", { disabled: state.busy > 0 }, "Go on under this cap")));
}

function undelivered(run) {
  const form = `${run.run_id} delivery`;
  const { problem, in_reach, fetched } = run.delivery;
  return card({ title: "The branch is not delivered", tone: "warn", aside: h("a", { href: link("changes") }, "Review the changes") },
    h("p.lead", prose(problem)),
    h("p", "Maestro keeps the code, so nothing is lost. ", in_reach ? "If the branch is checked out, switch to another one first." : "Say where the repository is now."),
    h("form.row", { onsubmit: resuming(run, form) },
      !in_reach && h("input.grow", { ...draft(form, "repo", run.repo), "aria-label": "Repository", required: true, spellcheck: "false" }),
      h("button.primary", { disabled: state.busy > 0 }, run.resumable ? "Go on, and deliver it" : "Deliver the branch")),
    fetched && [h("p", "Or take the commit as it is:"), command(`git -C ${quoted(run.repo)} merge ${run.commit}`)]);
}

function done(run) {
  const proof = run.proof.length > 0 && ` ${counted(run.proof.length, "check")} that failed or did not exist before now pass${run.proof.length > 1 ? "" : "es"}.`;
  const said = h("p", prose(run.reason), proof);
  const aside = h("a", { href: link("changes") }, "Review the changes");
  if (run.commit === run.base) return card({ title: "Nothing to merge", tone: "good" }, said, h("p", "No code had to change."));
  if (run.delivery.merged) return card({ title: "In your checkout", tone: "good", aside }, said, h("p", "The branch that you have checked out holds this code."));
  return card({ title: "Ready to merge", tone: "good", aside }, said, command(`git -C ${quoted(run.repo)} merge ${run.branch}`));
}
