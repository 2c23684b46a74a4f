// Numbers, times and statuses in words.

const TONES = {
  good: "done passed met committed stable approved",
  bad: "fail failed blocked broken rejected blamed stopped error refused undone rolled_back",
  warn: "waiting skipped unchecked stalled deprecated draining cancelled undelivered",
  busy: "plan assign exec valid commit check in_progress review working submitted running open starting",
};
const NAMES = {
  fail: "Failed", plan: "Planning", assign: "Assigning", exec: "Working", valid: "Validating",
  commit: "Committing", check: "Checking", review: "At the gates", unchecked: "Not checked", open: "Under way",
  undelivered: "Not delivered",
};

export const toneOf = (status) => Object.keys(TONES).find((tone) => TONES[tone].split(" ").includes(status.toLowerCase()));

export function nameOf(status) {
  const word = status.toLowerCase();
  return NAMES[word] ?? word[0].toUpperCase() + word.slice(1).replaceAll("_", " ");
}

export const hasStopped = (run) => ["DONE", "FAIL", "WAITING"].includes(run.state);
export const number = (value) => value.toLocaleString("en-US");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const money = (usd) => `$${usd.toFixed(usd >= 1 || !usd ? 2 : usd >= 0.01 ? 3 : 4)}`;
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

export const outcomeOf = (epoch) => (epoch.outcome === "UNDONE" ? "undone by hand" : nameOf(epoch.outcome).toLowerCase());

export function rollbacks(run) {
  return counted(run.rollbacks, "rollback") + (run.rewinds ? `, ${counted(run.rewinds, "rollback")} by hand` : "");
}

/** A call with no known price never looks free. */
export function cost(usd, usage) {
  return !usage.unpriced_calls ? money(usd) : usd ? `${money(usd)} or more` : "Unknown";
}

export function duration(seconds) {
  const whole = Math.round(Math.max(seconds, 0));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return hours ? `${hours}h${minutes ? ` ${minutes}m` : ""}` : minutes ? `${minutes}m${whole % 60 ? ` ${whole % 60}s` : ""}` : `${whole}s`;
}

export function ago(time) {
  const minutes = Math.floor((Date.now() / 1000 - time) / 60);
  if (minutes < 60) return minutes < 1 ? "just now" : `${minutes} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : `${counted(Math.floor(minutes / 1440), "day")} ago`;
}

/** As one word of a POSIX shell. */
export const quoted = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`);
