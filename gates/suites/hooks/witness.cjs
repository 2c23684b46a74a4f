// Writes down what happens to each test, as it happens. `gates/suites/witness.py` reads it.
// The files in this folder are copied to where the tests run. They must suit Node 10.
const { appendFileSync, existsSync } = require("fs");
const settings = require("./settings.json");

const stringify = JSON.stringify; // a test may replace it with a mock
const unwanted = new Set(settings.unwanted);

function note(event, fields) {
  appendFileSync(settings.log, stringify({ event, ...fields }) + "\n");
}

// `names` are the titles of the groups and of the test. A file that did not load has none.
function result(file, names, outcome, errors = [], line = 0) {
  if (outcome === "skipped" && !isSelected(file, names.join(" > "))) return;
  const trace = outcome === "failed" ? errors.filter(Boolean).map(describe).join("\n") : "";
  note("result", { file: file || "", name: names.join(" > "), outcome, trace, line });
}

function describe(error) {
  const stack = String(error.stack || "");
  const message = String(error.message || (stack ? "" : error));
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}

// Keeps these hooks out of the processes that tests start. A runner that a test starts is not the suite.
function hideFromChildren() {
  const rest = (process.env.NODE_OPTIONS || "").replace(settings.preload, "").trim();
  if (rest) process.env.NODE_OPTIONS = rest;
  else delete process.env.NODE_OPTIONS;
}

function isSelected(file, name) {
  return !settings.only.length || settings.only.some((each) => each[0] === file && (!each[1] || each[1] === name));
}

// A pattern for the full names of the selected tests. Empty if a whole file is selected.
function namePattern() {
  const names = settings.only.filter(([file]) => existsSync(file)).map(([, name]) => name);
  if (!names.length || names.includes("")) return "";
  const escaped = names.map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/ > /g, " (?:> )?"));
  return `(?:${escaped.map((name) => name.trim()).join("|")})\\s*$`;
}

module.exports = {
  isSelected,
  namePattern,
  note,
  result,
  hideFromChildren,
  selected: [...new Set(settings.only.map(([file]) => file))],
  isUnwanted: (file) => unwanted.has(file),
};
