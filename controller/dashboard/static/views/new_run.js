// The form that starts a run.

import { h } from "../dom.js";
import { card, loaded } from "../components.js";
import { act, ask, draft, dropDrafts, need, state } from "../store.js";

function submit(event) {
  event.preventDefault();
  const given = Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value));
  act(async () => {
    const { run_id } = await ask("runs", given);
    dropDrafts("new");
    location.hash = `#/${run_id}`;
  });
}

const field = (name, help, control) => h("label.field", h("span.strong", name), control, h("span.soft", help));

export function newRun() {
  return [h("header.head", h("h1", "New run")), h(".view.slim", loaded(need("runs"), ({ repo }) => card({},
    h("form.stack", { onsubmit: submit },
      field("Requirement", "Say what should be true afterwards. Examples and edge cases help.",
        h("textarea", { ...draft("new", "requirement"), rows: 7, placeholder: "Add order totals to the API and show them on the order page." })),
      field("Issue", "Optional: its number or address. It is read first, and any text above is added.",
        h("input", { ...draft("new", "issue"), spellcheck: "false" })),
      field("Repository", "A folder on the dashboard's machine. The run starts from its HEAD, and only adds a branch.",
        h("input", { ...draft("new", "repo", repo), required: true, spellcheck: "false" })),
      h(".columns",
        field("Model", "Empty: the one in the config.", h("input", { ...draft("new", "model"), placeholder: "anthropic/NAME", spellcheck: "false" })),
        field("Cap in US dollars", "Empty: the one in the config.", h("input", { ...draft("new", "max_cost"), type: "number", min: 0, step: "any" }))),
      h(".row", h("button.primary", { disabled: state.busy > 0 }, state.busy ? "Starting…" : "Start the run"))))))];
}
