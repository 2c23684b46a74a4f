// The frame: the list of runs, the page that the address names, and the pulse that keeps both up to date.

import { h, patch } from "./dom.js";
import { loaded, prose } from "./components.js";
import { ask, expire, need, place, recover, state } from "./store.js";
import { newRun } from "./views/new_run.js";
import { runPage, VIEWS } from "./views/run.js";
import { recentRuns, runsPage } from "./views/runs.js";
import { hasStopped } from "./words.js";

const PULSE_MS = 700;
const PULSES_A_LIST = 4;
const PAGES = { runs: runsPage, new: newRun };

function page() {
  const { run } = place();
  if (Object.hasOwn(PAGES, run)) return PAGES[run]();
  if (run) return runPage();
  return loaded(need("runs"), ({ runs }) => location.replace(runs.length ? `#/${runs[0].run_id}` : "#/runs"));
}

function switchTheme() {
  const dark = (localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  localStorage.theme = dark ? "light" : "dark";
  draw();
}

function notice() {
  const onclick = () => {
    state.notice = null;
    draw();
  };
  const { text, failed } = state.notice;
  return h(".notice", { class: failed && "bad" }, h("span", prose(text)), failed && h("button.small", { onclick }, "Dismiss"));
}

function draw() {
  document.documentElement.style.colorScheme = localStorage.theme ?? "";
  const waiting = need("runs").data?.runs.filter((run) => run.approvals || run.standing === "WAITING").length;
  document.title = waiting ? `(${waiting}) Needs you · Maestro` : "Maestro";
  patch(document.getElementById("app"), [
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to the content"),
    h("nav.side", { "aria-label": "Runs" },
      h(".top",
        h("a.brand", { href: "#/runs" }, h("img", { src: "static/icon.svg", alt: "" }), "Maestro"),
        h("a.button.quiet.narrow", { href: "#/runs" }, "Runs"),
        h("button.quiet.theme", { onclick: switchTheme, "aria-label": "Switch between light and dark" })),
      h("a.button.primary", { href: "#/new" }, "New run"),
      recentRuns()),
    h("main", { tabindex: -1, "aria-busy": String(state.busy > 0) },
      state.trouble && h(".trouble", { role: "alert", "data-key": "trouble" }, prose(state.trouble)),
      h(".page", { "data-key": `page ${place().run}` }, page())),
    h(".notices", { role: "status" }, state.notice && notice()),
  ]);
  showTab();
  showSought();
}

let shownSought = null;

/** What a link has led to is brought into view, once. */
function showSought() {
  const sought = document.querySelector("[data-sought]");
  if (sought && sought !== shownSought) sought.closest("details").scrollIntoView({ block: "nearest" });
  shownSought = sought;
}

let shownTab = null;

/** On a narrow screen the tabs scroll. A newly chosen one is brought to the middle. */
function showTab() {
  const tab = document.querySelector(".tabs [aria-current]");
  if (tab && tab !== shownTab) tab.parentNode.scrollLeft = tab.offsetLeft - (tab.parentNode.clientWidth - tab.clientWidth) / 2;
  shownTab = tab;
}

let last = "";
let beats = 0;

async function pulse() {
  const { run } = place();
  const watching = run && !Object.hasOwn(PAGES, run);
  try {
    const now = JSON.stringify(await ask(watching ? `runs/${run}/pulse` : "runs?limit=1"));
    const listed = ++beats % PULSES_A_LIST === 0;
    const going = need("runs").data?.runs.some((each) => each.run_id === run && !hasStopped(each));
    const troubled = state.trouble;
    recover();
    if (now !== last || troubled) expire((path) => troubled || listed || path !== "runs");
    else if (listed) expire((path) => !path.startsWith("runs/"));
    else if (going) draw(); // the clock and the timeline move on
    last = now;
  } catch (error) {
    if (error.status === 400) recover(); // the page itself says that there is no such run
    else state.trouble = error.message;
    draw();
  }
  setTimeout(pulse, PULSE_MS);
}

addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const tab = /^\d$/.test(event.key) && Object.keys(VIEWS)[(Number(event.key) + 9) % 10];
  document.querySelector(tab ? `[data-view=${tab}]` : event.key === "n" ? '[href="#/new"]' : ":not(*)")?.click();
});
addEventListener("hashchange", () => {
  draw();
  document.querySelector("textarea[name=requirement]")?.focus();
});
state.redraw = draw;
draw();
pulse();
