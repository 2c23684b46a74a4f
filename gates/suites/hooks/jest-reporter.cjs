// A reporter for jest.
const witness = require("./witness.cjs");

module.exports = class {
  onTestResult(_, { testFilePath, testResults, testExecError, failureMessage }) {
    for (const { ancestorTitles, title, status, failureMessages, location } of testResults) {
      const outcome = status === "passed" || status === "failed" ? status : "skipped";
      witness.result(testFilePath, [...ancestorTitles, title], outcome, failureMessages, location ? location.line : 0);
    }
    if (testExecError) {
      witness.result(testFilePath, testResults.length ? ["outside its tests"] : [], "failed", [failureMessage]);
    }
  }

  onRunComplete() {
    witness.note("end");
  }
};
