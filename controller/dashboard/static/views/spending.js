// Tokens and money, against the budgets.

import { h } from "../dom.js";
import { agentLink, card, empty, meter, prose, soft, table } from "../components.js";
import { cost, counted, duration, money, number } from "../words.js";

export function spending(run) {
  if (run.not_recorded) return card({}, empty("Not on record", "What was spent by the end of this epoch was not recorded. The latest view has the total."));
  const { usage, limits, used } = run;
  const tile = (name, value, ...under) => h(".tile", soft(name), h("b", value), under);
  const against = (used, limit, name, words) => h(".budget", h("span", words(used), soft(` of ${words(limit)}`)), meter(used, limit, name));
  return [
    h(".tiles",
      tile("Cost", cost(usage.cost_usd, usage), limits.max_cost === null ? soft("with no cap")
        : [meter(usage.cost_usd, limits.max_cost, "Cost"), soft(`of a cap of ${money(limits.max_cost)}`)]),
      tile("Tokens", number(usage.tokens), soft(`in ${counted(usage.calls, "model call")}`)),
      tile("Epochs", run.epochs, meter(used.max_epochs, limits.max_epochs, "Epochs"), soft(`${used.max_epochs} of ${limits.max_epochs} allowed landed nothing new`)),
      tile("Rollbacks", run.rollbacks, meter(used.max_retries, limits.max_retries, "Rollbacks"),
        soft(`${used.max_retries} of ${limits.max_retries} retries used`, run.rewinds > 0 && `, ${counted(run.rewinds, "rollback")} by hand`))),
    usage.unpriced_calls > 0 && h("p.past", prose(`${counted(usage.unpriced_calls, "call")} went to a model with no known price. State it under \`prices\` in the config.`)),
    card({ title: "Against each budget" }, run.accounts.length
      ? table(["For", "Agent", "Tokens", "Epoch steps", "Time", "#Cost"], run.accounts.map((account) => [
        h("span.id", account.id), agentLink(account.agent),
        against(account.tokens, account.budget.max_tokens_per_task * (1 + account.grants), "Tokens", number),
        against(account.steps, account.budget.max_steps_per_epoch, "Steps", number),
        against(account.seconds, account.budget.max_wall_time_minutes * 60 * (1 + account.grants), "Time", duration),
        account.tokens ? cost(account.cost_usd, usage) : soft("Not metered")]))
      : empty("Nothing is spent yet", "Each task's tokens, steps and time appear here, beside its agent's budget.")),
  ];
}
