// A reporter for `node --test`. Node's junit reporter names no files.
import { resolve } from "node:path";
import witness from "./witness.cjs";

export default async function* report(events) {
  const open = [];
  const printed = {}; // by file
  witness.note("start");
  for await (const { type, data } of events) {
    if (type === "test:start") open.splice(data.nesting, open.length, data.name);
    if (type === "test:stderr" || type === "test:stdout") {
      printed[resolve(data.file)] = ((printed[resolve(data.file)] ?? "") + data.message).slice(-4000);
      yield data.message;
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    if (error?.failureType === "subtestsFailed" || (data.details?.type === "suite" && !error)) continue;
    const file = (data.file ?? "").replace(/^file:\/\//, "");
    const names = [...open.slice(0, data.nesting), data.name];
    if (resolve(names[0]) === file) {
      // The file itself stands for a test. One that loads and holds no test proves nothing.
      if (error) witness.result(file, [], "failed", [printed[file] ?? error]);
    } else if (data.skip || data.todo) {
      witness.result(file, names, "skipped");
    } else {
      witness.result(file, names, error ? "failed" : "passed", [error?.cause ?? error], data.line);
    }
  }
  witness.note("end");
}
