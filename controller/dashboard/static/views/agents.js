// What each agent is doing, and what it has noted.

import { h } from "../dom.js";
import { card, empty, facts, fold, loaded, pill, select, soft } from "../components.js";
import { choose, link, need } from "../store.js";
import { counted, hasStopped, nameOf } from "../words.js";

const SHORT = 600; // characters: a longer turn starts folded

export function agents(run, choices) {
  if (!run.agents.length) return card({}, empty("No agent has worked yet", "Each one's notes and transcripts appear here."));
  const agent = run.agents.find((each) => each.id === choices.agent) ?? run.agents[0];
  const job = agent.jobs.find((each) => each.id === choices.job) ?? agent.jobs.at(-1);
  const working = (each) => !hasStopped(run) && each.jobs.some((job) => job.status === "RUNNING");
  const jobs = agent.jobs.map((each) => [each.id, `${each.id}, ${nameOf(each.status).toLowerCase()}`]);
  return h(".columns.sided",
    h(".stack",
      card({ title: "Agents" }, h(".items", run.agents.map((each) =>
        h("a.item", { href: link("agents", { agent: each.id }), "aria-current": each === agent && "true" },
          h(".grow", each.id, h(".soft", each.model, each.tokens > 0 && ` · ${counted(each.tokens, "token")}`)), working(each) && pill("working"))))),
      card({ title: "Notes" }, Object.keys(agent.notes).length ? h(".notes", facts(agent.notes)) : h("p.soft", `${agent.id} has written none.`))),
    card({ title: "Transcript", aside: job && select("Job", jobs, job.id, (job) => choose({ agent: agent.id, job })) },
      job && loaded(need(`runs/${run.run_id}/transcripts/${encodeURIComponent(job.id)}`), (turns) => turns.length
        ? h("div", turns.map((turn, index) => said(`${job.id} ${index}`, turn)))
        : empty("Nothing is on record yet", "Each step appears as soon as it is stored."))));
}

function said(key, { role, title, text }) {
  const kind = { prompt: "Told", said: "Said", call: "Called", result: "Got", step: "Step" }[role];
  const summary = [h("span.role", { class: role }, kind), h("code", title === kind ? "" : title), h("span.grow.soft.glimpse", text.slice(0, 200))];
  return fold(key, summary, () => h("pre.block", text), role === "said" || (role === "call" && text.length < SHORT));
}
