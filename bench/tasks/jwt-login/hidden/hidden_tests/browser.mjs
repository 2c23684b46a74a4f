// Opens the built app in jsdom, and plays one scenario: node browser.mjs BASE HASH TOKEN SCENARIO
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { JSDOM } = createRequire(`${process.cwd()}/web/`)("jsdom");
const [base, hash, token, scenario] = process.argv.slice(2);
const options = { url: `${base}/${hash}`, runScripts: "outside-only", pretendToBeVisual: true };
const { window } = new JSDOM('<div id="root"></div>', options);
Object.assign(window, { Headers, AbortController, fetch: (path, init) => fetch(new URL(path, base), init) });
if (token) window.localStorage.setItem("token", token);
window.eval(readFileSync("web/dist/app.js", "utf8"));

const pause = () => new Promise((resolve) => setTimeout(resolve, 20));
const find = (selector) => window.document.querySelector(selector);

async function until(condition) {
  for (let tries = 0; tries < 500; tries++) {
    if (condition()) return condition();
    await pause();
  }
  throw new Error(`waited in vain for ${condition} at ${window.location.hash}: ${window.document.body.innerHTML}`);
}

const text = (selector) => until(() => find(selector)?.textContent);
const loginPage = () => until(() => window.location.hash === "#/login" && find("form"));

async function logIn(values) {
  await loginPage();
  for (const [name, value] of Object.entries(values)) {
    const input = find(`input[name=${name}]`);
    Object.getOwnPropertyDescriptor(window.HTMLInputElement.prototype, "value").set.call(input, value);
    input.dispatchEvent(new window.Event("input", { bubbles: true }));
    await pause();
  }
  find("form").requestSubmit();
}

const seen = await new (async () => {}).constructor("page", `with (page) { ${scenario} }`)({ until, find, text, loginPage, logIn });
process.stdout.write(`\n${JSON.stringify([seen ?? null, window.location.hash, window.localStorage.getItem("token")])}\n`, () => process.exit());
