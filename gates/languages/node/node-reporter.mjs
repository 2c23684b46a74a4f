// A reporter for `node --test`: one JSON line for each test, with its file. Node's junit reporter names no files.
import { appendFileSync } from "node:fs";

export default async function* report(events) {
  const open = [];
  for await (const { type, data } of events) {
    if (type === "test:start") open.splice(data.nesting, open.length, data.name);
    if (type === "test:stderr" || type === "test:stdout") yield data.message;
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    if (error?.failureType === "subtestsFailed" || (data.details?.type === "suite" && !error)) continue;
    const cause = error?.cause ?? error;
    const test = {
      file: data.file ?? "",
      line: data.line ?? 0,
      names: [...open.slice(0, data.nesting), data.name],
      outcome: data.skip || data.todo ? "skipped" : error ? "failed" : "passed",
      message: error ? String(cause.stack ?? cause) : "",
    };
    appendFileSync(process.env.MAESTRO_TEST_REPORT, JSON.stringify(test) + "\n");
  }
}
