import { h } from "../dom.js";
import { card, diff, empty, fold, loaded, select, soft } from "../parts.js";
import { choose, need, query } from "../store.js";
import { counted, nameOf } from "../words.js";

const OPEN_FILES = 10;
const OPEN_LINES = 400;

export function changes(run, { attempt, epoch }) {
  const attempts = run.attempts.filter((each) => each.commit).map((each) => [each.id, `Attempt ${each.id}, ${nameOf(each.status).toLowerCase()}`]);
  const whole = ["", epoch ? `What epoch ${epoch} merged` : "All that the branch holds"];
  const answer = need(`runs/${run.run_id}/changes${query({ attempt, epoch })}`);
  const files = answer.data?.files ?? [];
  const total = (name) => files.reduce((sum, file) => sum + file[name], 0);
  return [
    h(".row", { "data-key": "choice" }, select("Which changes", [whole, ...attempts], attempt, (attempt) => choose({ attempt })),
      files.length > 0 && [soft(counted(files.length, "file")), counts({ added: total("added"), removed: total("removed") })]),
    loaded(answer, () => card({ key: "files" }, files.length
      ? h("div", files.map((file, index) => fold(`file ${file.path}`, [h("code.grow", file.path), counts(file)], () => diff(file.patch),
        index < OPEN_FILES && file.added + file.removed < OPEN_LINES)))
      : empty("No code here", attempts.length ? "Code reaches the branch when an epoch passes. Choose an attempt above to see its work." : "No agent has handed in any work yet."))),
  ];
}

function counts({ added, removed, binary }) {
  return binary ? soft("binary") : h("span.counts", h("span.good", `+${added}`), " ", h("span.bad", `−${removed}`));
}
