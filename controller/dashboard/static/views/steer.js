// What a person can ask of a run: an instruction while it lasts, more work once it has ended, and its pull request.

import { h } from "../dom.js";
import { card, list, prose, soft } from "../components.js";
import { act, ask, draft, draftTick, dropDrafts, state } from "../store.js";
import { hasStopped } from "../words.js";

export function steer(run) {
  const said = run.instructions.map((each) => [prose(each.text), each.tasks.length > 0 && soft(` for ${each.tasks.join(", ")}`)]);
  return card({ title: run.resumable ? "Tell the run" : "Ask for more", key: "steer" },
    said.length > 0 && list(said),
    run.resumable ? tell(run) : [more(run), update(run)],
    hasStopped(run) && !run.starting && pullRequest(run));
}

/** A form whose fields are posted to one of the run's routes. `fields` is given the name under which drafts are kept. */
function posting(run, route, done, button, fields) {
  const form = `${run.run_id} ${route}`;
  const onsubmit = (event) => {
    event.preventDefault();
    const given = Object.fromEntries(new FormData(event.target));
    act(async () => {
      await ask(`runs/${run.run_id}/${route}`, given);
      dropDrafts(form);
    }, done);
  };
  return h("form.row", { onsubmit, "data-key": route }, fields(form), h("button", { disabled: state.busy > 0 }, button));
}

const text = (form, label) => h("textarea.grow", { ...draft(form, "text"), rows: 1, required: true, "aria-label": label, placeholder: label });

function tell(run) {
  return posting(run, "tell", "The run has been told.", "Tell", (form) => [
    text(form, "An instruction, which must be met before DONE"),
    h("input", { ...draft(form, "task"), "aria-label": "Task", placeholder: "Task (optional)", size: 14, spellcheck: "false" })]);
}

function more(run) {
  return posting(run, "continue", "The run goes on.", "Continue", (form) =>
    text(form, run.state === "DONE" ? "What more to do on this branch" : "Your advice"));
}

function update(run) {
  return run.commit !== run.base && posting(run, "update", "The base is being merged.", "Update the branch", (form) =>
    h("input.grow", { ...draft(form, "source"), "aria-label": "What to merge", placeholder: "What to merge (empty: the branch that it started from)", spellcheck: "false" }));
}

function pullRequest(run) {
  const pull = run.pull_request;
  const name = pull && `${pull.draft ? "Draft pull" : "Pull"} request ${pull.number}`;
  return posting(run, "pr", "The pull request is up to date.", pull ? "Push and update it" : "Push and open a pull request", (form) => [
    h("span.grow", pull && (/^https?:/.test(pull.url) ? h("a", { href: pull.url, target: "_blank", rel: "noreferrer" }, name) : name)),
    run.followed ? soft("It is being followed.") : h("label.row", h("input", draftTick(form, "follow")), "Follow it until it is merged")]);
}
