// The run's jobs along a time axis.

import { axis } from "../axis.js";
import { h } from "../dom.js";
import { card, empty, gist, pill, table } from "../components.js";
import { link } from "../store.js";
import { clock, duration, hasStopped, nameOf, outcomeOf, toneOf } from "../words.js";

const JUDGES = ["gatekeeper", "contract_validator", "review_agent"]; // their lanes come last

export function timeline(run) {
  const setbacks = run.spans.filter((span) => span.cause);
  return [
    card({ title: "Who worked when" }, chart(run),
      h(".row.legend", [["done", "Work"], ["passed"], ["failed", "Failed or sent back"], ["waiting", "Waiting"]].map(([outcome, name]) =>
        h("span", h("i.dot", { class: barTone(outcome) }), name ?? nameOf(outcome))))),
    setbacks.length > 0 && card({ title: "Setbacks" }, table(["At", "Agent", "Job", "Outcome", "Cause"], setbacks.map((span) => [
      clock((span.ended || span.started) * 1000), span.agent, h("a.id", { href: target(run, span) }, span.label), pill(span.outcome), h(".cause", gist(span.cause))]))),
  ];
}

const barTone = (outcome) => (outcome === "done" ? "busy" : toneOf(outcome));

/** An agent's work leads to its transcript, a judgement to its findings, and all else to the log. */
function target(run, span) {
  const talks = run.agents.some((agent) => agent.id === span.agent);
  const judges = ["passed", "failed"].includes(span.outcome) && span.finished;
  if (talks && !(judges && span.cause)) return link("agents", { agent: span.agent, job: span.job });
  if (!judges) return link("log", { agent: span.agent });
  if (span.verdict) return link("gates", { verdict: span.verdict });
  return link("gates", { attempt: span.attempt, at: span.epoch, by: !span.attempt && span.agent });
}

export function chart(run) {
  if (!run.spans.length) return empty("Nothing has started yet", "Each agent gets a lane here as soon as it works.");
  const now = hasStopped(run) || run.ended ? run.ended : Date.now() / 1000;
  const spans = run.spans.flatMap((span) => stretches(span, now));
  const { between, ticks, pauses } = axis([{ started: run.created, ended: run.created }, ...spans]);

  const bands = run.history.map((epoch) => {
    const own = spans.filter((span) => span.epoch === Number(epoch.id));
    const style = between(Math.min(...own.map((span) => span.started)), Math.max(...own.map((span) => span.ended)));
    const name = `Epoch ${epoch.id}${epoch.outcome === "OPEN" ? "" : `, ${outcomeOf(epoch)}`}`;
    return own.length > 0 && h("a.band", { class: toneOf(epoch.outcome) === "bad" && "bad", style, title: name, href: link("gates", { at: epoch.id }) }, h("span", name));
  });
  const bar = (span) => {
    const title = `${span.label}: ${nameOf(span.outcome).toLowerCase()}, ${duration(span.ended - span.started)}${span.cause && `\n${gist(span.cause)}`}`;
    const marks = `${barTone(span.outcome)} ${span.outcome === "running" && !run.stalled && !hasStopped(run) ? "moving" : ""}`;
    return h("a.bar", { class: marks, style: between(span.started, span.ended), href: target(run, span), title, "aria-label": title },
      h("span", toneOf(span.outcome) === "bad" && "✕ ", h("b", span.label)));
  };
  return h(".chart", h(".lanes",
    h(".backdrop", bands,
      pauses.map(([from, to]) => h(".pause", { style: between(from, to), title: `Nothing ran for ${duration(to - from)}` })),
      ticks.map(({ left, seconds }) => h("i.tick", { style: { left } }, duration(seconds)))),
    [...Map.groupBy(spans, (span) => span.agent)].toSorted(([a], [b]) => JUDGES.indexOf(a) - JUDGES.indexOf(b)).map(([agent, own]) =>
      h(".lane", h("span.name", { title: agent }, agent), h("div", sideBySide(own).map((row) => h(".track", row.map(bar))))))));
}

/** A job that paused is drawn in parts, and only the last has its outcome. */
function stretches(span, now) {
  const starts = [span.started, ...span.pauses.map(([, to]) => to)];
  return starts.map((started, index) => index < span.pauses.length
    ? { ...span, started, ended: span.pauses[index][0], outcome: "waiting", cause: "" }
    : { ...span, started, ended: Math.max(span.ended || now, started) });
}

/** Rows in which no two spans overlap. */
function sideBySide(spans) {
  const rows = [];
  for (const span of spans.toSorted((a, b) => a.started - b.started)) {
    const free = rows.find((row) => row.at(-1).ended <= span.started);
    if (free) free.push(span);
    else rows.push([span]);
  }
  return rows;
}
