// The contracts, with their versions.

import { h } from "../dom.js";
import { agentLink, card, diff, empty, facts, fold, pill, soft, spaced } from "../components.js";

export function contracts(run) {
  if (!run.contracts.length) {
    return card({}, empty("No contracts", "Where two agents meet at an interface, the planner writes it down first. A small job needs none."));
  }
  return run.contracts.map((contract) => {
    const consumer = ([agent, version]) => [agentLink(agent), " ", version < contract.version ? pill("waiting", `still on version ${version}`) : soft(`uses version ${version}`)];
    return card({ title: contract.name, key: contract.id, aside: [soft(`${contract.id} · version ${contract.version}`), pill(contract.status)] },
      facts({ Owner: agentLink(contract.owner), Consumers: spaced(Object.entries(contract.consumers).map(consumer)) }),
      h(".columns",
        h(".stack", h("h3", "Schema"), h("pre.block", contract.yaml)),
        h(".stack", h("h3", "Versions"), h("div", contract.versions.toReversed().map((each, index) => version(each, index === 0))))));
  });
}

function version(each, latest) {
  const summary = [h("span.strong", `Version ${each.version}`), h("span.grow.soft", each.change),
    each.breaking && pill("broken", "Breaking"), each.rolled_back && pill("skipped", "Rolled back")];
  const gap = each.since > 0 && each.since < each.version - 1 && h("p.soft", `Compared with version ${each.since}: those between are not on record.`);
  const body = () => (each.diff ? [gap, diff(each.id, each.diff)] : h("p.soft", "What it changed is not on record."));
  return fold(each.id, summary, body, latest && each.since > 0);
}
