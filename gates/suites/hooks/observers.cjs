// Listens to the runners that are observed from inside their own process.
const path = require("path");
const witness = require("./witness.cjs");

const GRACE_MILLISECONDS = 2000;
const startTimer = setTimeout; // a test may replace it with a fake

// The file of the nearest caller that is the project's own.
function callingFile() {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 50;
  const stack = String(new Error().stack);
  Error.stackTraceLimit = limit;
  const files = stack.split("\n").map((line) => (/(?:\(|at )(?:file:\/\/)?(\/.*?):\d+:\d+\)?$/.exec(line) || [])[1]);
  return files.find((file) => file && !file.includes("/node_modules/") && !file.startsWith(__dirname));
}

// Loads the files one at a time, so that one which fails does not keep the others from running.
function mocha(Mocha) {
  const load = Mocha.prototype.loadFilesAsync;
  if (!load) return;
  Mocha.prototype.loadFilesAsync = async function (...options) {
    const files = this.files;
    for (const file of files.filter((each) => !witness.isUnwanted(path.resolve(each)))) {
      this.files = [file];
      await load.apply(this, options).catch((error) => witness.result(path.resolve(file), [], "failed", [error]));
    }
    this.files = files;
  };
}

function mochaRunner(exported) {
  const { prototype } = exported.Runner || exported;
  const run = prototype.run;
  let running = false;
  prototype.run = function () {
    if (running) return run.apply(this, arguments); // started by a test
    running = true;
    witness.hideFromChildren();
    witness.note("start");
    const report = (outcome) => (test, error) =>
      witness.result(test.file || test.parent.file, [test.fullTitle()], outcome, [error]);
    const prepare = (suite) => {
      suite.bail(false);
      suite.tests = suite.tests.filter((test) => !test.file || witness.isSelected(test.file, test.fullTitle()));
      suite.suites.forEach(prepare);
    };
    prepare(this.suite);
    this.on("pass", report("passed")).on("fail", report("failed")).on("pending", report("skipped"));
    this.on("end", () => {
      running = false;
      witness.note("end");
      // A test that fails may leave a server open, and mocha would wait for it for ever.
      if (witness.selected.length || this.failures) startTimer(() => process.exit(), GRACE_MILLISECONDS).unref();
    });
    return run.apply(this, arguments);
  };
}

function tape(Results) {
  const push = Results.prototype.push;
  Results.prototype.push = function (test) {
    witness.hideFromChildren();
    const file = callingFile();
    const errors = [];
    const listen = (each) => {
      each.on("result", (assertion) => {
        if (assertion.ok === false && !assertion.todo && !assertion.skip) errors.push(assertion.error || assertion.name);
      });
      each.on("test", listen);
    };
    listen(test);
    test.once("prerun", () => witness.note("chosen", { file, name: test.name }));
    test.once("end", () => {
      if (test._skip) witness.result(file, [test.name], "skipped");
      else witness.result(file, [test.name], errors.length ? "failed" : "passed", errors);
    });
    return push.apply(this, arguments);
  };
}

function jasmine(Jasmine) {
  const execute = Jasmine.prototype.execute;
  Jasmine.prototype.execute = function () {
    witness.hideFromChildren();
    witness.note("start");
    const files = new Map(); // by the spec's id. Jasmine's own note of a file does not suit every version.
    for (const name of ["it", "xit", "fit"]) {
      const declare = this.env[name];
      this.env[name] = function () {
        const spec = declare.apply(this, arguments);
        files.set(spec.id, callingFile());
        return spec;
      };
    }
    this.addReporter({
      specDone({ id, fullName, status, failedExpectations }) {
        const outcome = status === "passed" || status === "failed" ? status : "skipped";
        witness.result(files.get(id), [fullName], outcome, failedExpectations);
      },
      jasmineDone: () => witness.note("end"),
    });
    return execute.apply(this, arguments);
  };
}

// Each of ava's workers runs one file, and sends its results to the main process.
function ava(threads) {
  witness.hideFromChildren();
  let file = threads.isMainThread ? "" : threads.workerData.options.file;
  let declared = false;
  const observe = (message) => {
    const { type, title, err, skip, todo, knownFailing, options } = (message && message.ava) || {};
    const details = err && (err.formattedDetails || err.values || []).map((each) => `${each.label}\n${each.formatted}`);
    if (type === "options") file = options.file;
    if (type === "declared-test") declared = true;
    if (type === "selected-test" && (skip || todo)) witness.result(file, [title], "skipped");
    else if (type === "selected-test") witness.note("chosen", { file, name: title });
    if (type === "test-passed") witness.result(file, [title], knownFailing ? "skipped" : "passed");
    if (type === "test-failed" || type === "hook-failed") witness.result(file, [title], "failed", [...details, err]);
    if (type === "uncaught-exception") witness.result(file, declared ? ["uncaught exception"] : [], "failed", [err]);
  };
  const tap = (owner, method, position) => {
    const original = owner[method];
    owner[method] = function (...args) {
      observe(args[position]);
      return original.apply(this, args);
    };
  };
  if (!threads.isMainThread) return tap(threads.MessagePort.prototype, "postMessage", 0);
  tap(process, "emit", 1);
  // Node adds `send` to a child process before it loads this file.
  if (process.send) tap(process, "send", 0);
}

// Reads the outermost test points that a test program prints.
function tap(file) {
  const write = process.stdout.write;
  let printed = "";
  let crash;
  process.stdout.write = function (chunk) {
    printed += chunk;
    return write.apply(this, arguments);
  };
  process.on("uncaughtExceptionMonitor", (error) => (crash = error));
  process.on("exit", (code) => {
    const points = /((?:^[ \t].*\n|^\n)*)^(not )?ok \d+(?: - )?(.*?)(?: # (SKIP|TODO|time=).*| \{)?$\n((?: {2}(?! {2}#).*\n)*)/gim;
    let point;
    let count = 0;
    while ((point = points.exec(printed))) {
      const [, inner, failed, name, directive, details] = point;
      const outcome = failed ? "failed" : "passed";
      const loadFailed = failed && crash && count === 0 && !inner;
      const names = loadFailed ? [] : [name || "unnamed"];
      witness.result(file, names, /skip|todo/i.test(directive || "") ? "skipped" : outcome, [inner + details]);
      count += 1;
    }
    if (code && !count) witness.result(file, [], "failed", [crash || `it ended with exit code ${code}`]);
  });
}

module.exports = { ava, jasmine, mocha, mochaRunner, tap, tape };
