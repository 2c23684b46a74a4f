// Node loads this file into every process of a test command. In a test runner's process it adds a reporter,
// so it makes no difference which scripts and wrappers led there.
const fs = require("fs");
const Module = require("module");
const path = require("path");
const threads = Module.builtinModules.includes("worker_threads") ? require("worker_threads") : { isMainThread: true };
const witness = require("./witness.cjs");
const observers = require("./observers.cjs");

function addArguments(...added) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}

function selectByName() {
  const hasOwn = process.argv.some((word) => /^(-t|--testNamePattern)(=|$)/.test(word));
  if (witness.namePattern() && !hasOwn) addArguments(`--testNamePattern=${witness.namePattern()}`);
}

function jest() {
  selectByName();
  witness.hideFromChildren();
  witness.note("start");
  const patterns = witness.selected.map((file) => `^${file.replace(/[^\w/-]/g, "\\$&")}$`);
  const partial = patterns.length ? [...patterns, "--passWithNoTests", "--coverage=false", "--forceExit"] : [];
  const bail = /^(-b|--bail(=.*)?)$/;
  process.argv = process.argv.filter((word, index) => !bail.test(word) || /^\d+$/.test(process.argv[index + 1]));
  addArguments("--testLocationInResults", ...partial, "--reporters=default", `--reporters=${beside("jest-reporter.cjs")}`);
}

function vitest() {
  if (["bench", "list", "init"].includes(process.argv[2])) return;
  witness.hideFromChildren();
  witness.note("start");
  addArguments("--reporter=default", `--reporter=${beside("vitest-reporter.mjs")}`);
  if (witness.selected.length) {
    selectByName();
    process.argv = process.argv.filter((word) => !/^--(coverage(\.\S+=.*)?|passWithNoTests)$/.test(word));
    addArguments(...witness.selected.map((file) => path.relative(".", file)), "--passWithNoTests");
  }
}

function ava() {
  if (!threads.isMainThread) return observers.ava(threads);
  addArguments(...witness.selected.map((file) => path.relative(".", file)).filter((file) => !file.startsWith("..")));
}

// node's own runner and node-tap run each test file as a program.
function testProgram(file) {
  witness.hideFromChildren();
  if (witness.isUnwanted(file)) {
    if (!process.env.NODE_TEST_CONTEXT) fs.writeSync(1, "TAP version 13\n1..0 # not selected\n");
    process.exit(0);
  }
  if (!process.env.NODE_TEST_CONTEXT) observers.tap(file);
}

// These runners are libraries, which any program may start. Each is patched as it is loaded.
function watchLibraries() {
  const load = Module.prototype.load;
  Module.prototype.load = function (file) {
    const loaded = load.apply(this, arguments);
    if (file.endsWith("/mocha/lib/mocha.js")) observers.mocha(this.exports);
    if (file.endsWith("/mocha/lib/runner.js")) observers.mochaRunner(this.exports);
    if (file.endsWith("/tape/lib/results.js")) observers.tape(this.exports);
    if (file.endsWith("/jasmine/lib/jasmine.js")) observers.jasmine(this.exports);
    return loaded;
  };
}

function beside(name) {
  return path.join(__dirname, name);
}

function mainFile() {
  try {
    return fs.realpathSync(require.resolve(path.resolve(process.argv[1])));
  } catch {
    return "";
  }
}

const main = mainFile();
const isAvaWorker = Boolean(threads.workerData && threads.workerData.options && threads.workerData.options.file);

if (isAvaWorker || /\/ava\/(entrypoints\/cli\.m?js|cli\.js)$/.test(main)) ava();
else if (/\/ava\/lib\/worker\//.test(main)) observers.ava(threads);
else if (!threads.isMainThread);
else if (/\/(jest|jest-cli)\/bin\/jest\.js$|\/(react-scripts|react-app-rewired|craco)\/(dist\/)?scripts\/test\.js$/.test(main)) jest();
else if (/\/vitest\/vitest\.mjs$/.test(main)) vitest();
else if (process.env.NODE_TEST_CONTEXT || process.env.TAP_CHILD_ID) testProgram(main);
else watchLibraries();
