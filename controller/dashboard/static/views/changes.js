// The run's diff, file by file.

import { h } from "../dom.js";
import { card, diff, empty, fileHeading, fold, lineCounts, loaded, select, soft } from "../components.js";
import { choose, link, need, query } from "../store.js";
import { counted, nameOf, outcomeOf } from "../words.js";

const OPEN_FILES = 10;
const OPEN_LINES = 400;

export function changes(run, choices) {
  const attempts = run.attempts.filter((each) => each.commit).map((each) => [each.id, `Attempt ${each.id}, ${nameOf(each.status).toLowerCase()}`]);
  const attempt = attempts.find(([id]) => id === choices.attempt)?.[0];
  const answer = need(`runs/${run.run_id}/changes${query({ attempt, epoch: choices.epoch })}`);
  const { files, held } = answer.data ?? { files: [], held: [] };
  const total = (name) => files.reduce((sum, file) => sum + file[name], 0);
  const none = attempts.length ? "Code reaches the branch when an epoch passes. Choose an attempt above to see its work." : "No agent has handed in any work yet.";
  return [
    h(".row", { "data-key": "choice" }, select("Which changes", [["", whole(run, choices.epoch)], ...attempts], attempt, (attempt) => choose({ attempt })),
      files.length > 0 && [soft(counted(files.length, "file")), lineCounts({ added: total("added"), removed: total("removed") })]),
    held.map((each) => card({ title: `Held for your approval, from ${each.job}`, tone: "warn", key: each.id, aside: h("a", { href: link("overview", { epoch: "" }) }, "Decide") },
      listed(each.id, each.files))),
    loaded(answer, () => (files.length > 0 || !held.length) && card({ key: "files" }, files.length ? listed("file", files) : empty("No code here", none))),
  ];
}

function whole(run, id) {
  const epoch = run.history.find((each) => each.id === id);
  if (!epoch) return "All that the branch holds";
  return `What epoch ${id} merged${epoch.outcome === "COMMITTED" ? "" : ` (${outcomeOf(epoch)})`}`;
}

function listed(name, files) {
  return h("div", files.map((file, index) => fold(`${name} ${file.path}`, fileHeading(file), () => diff(`${name} ${file.path}`, file.patch),
    index < OPEN_FILES && file.added + file.removed < OPEN_LINES)));
}
