// Opens the page in jsdom, and answers each line on stdin with the value of that expression there.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { JSDOM, VirtualConsole } = createRequire(`${process.cwd()}/web/`)("jsdom");
const options = { url: process.argv[2], runScripts: "dangerously", virtualConsole: new VirtualConsole() };
const { window } = new JSDOM(readFileSync("web/index.html", "utf8"), options);
for await (const line of createInterface(process.stdin)) console.log(JSON.stringify(window.eval(line) ?? null));
