// Runs examples in the project's own Node. Arguments: root, jobs, answers.
import { readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { inspect, isDeepStrictEqual } from "node:util";

const [root, jobs, answers] = process.argv.slice(2);
const AsyncFunction = (async () => {}).constructor;

// An application that listens as it is imported is caught here, and never takes its own port.
const listen = http.Server.prototype.listen;
let caught;
http.Server.prototype.listen = function () {
  return (caught = this);
};

async function session(exported, written) {
  const scope = { ...(typeof exported.default === "object" ? exported.default : {}), ...exported };
  if (exported.default?.name) scope[exported.default.name] ??= exported.default;
  const names = Object.keys(scope).filter((name) => name !== "default" && /^[\w$]+$/.test(name));
  const evaluate = (code) => new AsyncFunction(...names, `return (${code});`)(...names.map((name) => scope[name]));
  for (const step of written.split(/^\s*>>> /m).slice(1)) {
    const [code, ...rest] = step.split("\n");
    const expected = rest.join("\n").trim();
    const value = await evaluate(code);
    if (expected && !isDeepStrictEqual(value, await evaluate(expected))) {
      return { fault: `    ${code}\nExpected:\n    ${expected}\nGot:\n    ${inspect(value)}` };
    }
  }
  return {};
}

async function request(exported, job) {
  const name = job.app.replace("()", "");
  let app = exported[name] ?? exported.default?.[name] ?? exported.default;
  if (!caught && job.app.endsWith("()") && typeof app === "function") {
    if (app.length) return { unbuilt: `${name} needs arguments` };
    app = await app();
  }
  if (!caught && typeof app !== "function") return { lacking: `an export of ${name}` };
  caught ??= http.createServer(app);
  if (!caught.listening) await new Promise((done) => listen.call(caught, 0, "127.0.0.1", done));
  const headers = { ...(job.body && { "content-type": "application/json" }), ...job.headers };
  const address = `http://127.0.0.1:${caught.address().port}/${job.url.replace(/^\//, "")}`;
  const response = await fetch(address, { method: job.method, headers, body: job.body || undefined, redirect: "manual" });
  return { status: response.status, body: await response.text() };
}

async function outcome(job) {
  try {
    const exported = await import(pathToFileURL(join(root, job.file)));
    return await (job.session ? session(exported, job.session) : request(exported, job));
  } catch (error) {
    const missing = /Cannot find (?:package|module) '([^./][^']*)'/.exec(error?.message);
    const unread = /UNKNOWN_FILE_EXTENSION|TYPESCRIPT/.test(error?.code) || (/\.tsx?$/.test(job.file) && /MODULE_NOT_FOUND|DIR_IMPORT/.test(error?.code));
    if (missing || unread) return { lacking: missing ? missing[1] : "a Node that loads this file with no build" };
    return { fault: String(error?.stack ?? error).slice(0, 1500) };
  }
}

const outcomes = [];
for (const job of JSON.parse(readFileSync(jobs, "utf8"))) outcomes.push(await outcome(job));
writeFileSync(answers, JSON.stringify(outcomes));
process.exit(0);
