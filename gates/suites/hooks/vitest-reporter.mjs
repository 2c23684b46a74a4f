// A reporter for vitest. From version 3 each file is reported as it ends; before that, all at the end.
import { createRequire } from "node:module";

const witness = createRequire(import.meta.url)("./witness.cjs");
const OUTCOMES = { pass: "passed", fail: "failed" };

function report(file, task, names) {
  const errors = task.result?.errors ?? [task.result?.error].filter(Boolean);
  if (!task.tasks) return witness.result(file, names, OUTCOMES[task.result?.state] ?? "skipped", errors);
  for (const inner of task.tasks) report(file, inner, [...names, inner.name]);
  if (errors.length && task.result.state === "fail") {
    witness.result(file, task.tasks.length ? [...names, "outside its tests"] : names, "failed", errors);
  }
}

export default class {
  reported = new Set();

  onTestModuleEnd({ task }) {
    if (this.reported.has(task.id)) return;
    this.reported.add(task.id);
    report(task.filepath, task, []);
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map(({ task }) => task));
  }

  onFinished(files = []) {
    if (this.ended) return;
    this.ended = true;
    for (const task of files) this.onTestModuleEnd({ task });
    witness.note("end");
  }
}
