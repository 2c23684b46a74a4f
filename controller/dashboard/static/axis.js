// The timeline's scale. A long pause, as for a person's answer, is drawn narrow, so that the work stays readable.

const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const MAX_TICKS = 6;
const PAUSE_SECONDS = 10;
const PAUSE_SHARE = 0.04; // of the width of all the work

export function axis(spans) {
  const stretches = [];
  for (const { started, ended } of spans.toSorted((a, b) => a.started - b.started)) {
    const last = stretches.at(-1);
    if (last && started - last.to < PAUSE_SECONDS) last.to = Math.max(last.to, ended);
    else stretches.push({ from: started, to: ended });
  }
  const start = stretches[0].from;
  const work = Math.max(stretches.reduce((sum, { from, to }) => sum + to - from, 0), 1);
  const pauses = stretches.slice(1).map(({ from }, index) => [stretches[index].to, from]);
  const drawn = (time) => pauses.reduce(
    (at, [from, to]) => (time < to ? at : at - Math.max(to - from - work * PAUSE_SHARE, 0)), time - start);
  const length = Math.max(drawn(stretches.at(-1).to), 1);
  const percent = (width) => `${(width / length) * 100}%`;

  const step = STEPS.find((seconds) => length / seconds <= MAX_TICKS) ?? length / MAX_TICKS;
  const ticks = [];
  let free = 0; // where the last label ends
  for (const { from, to } of stretches) {
    for (let seconds = Math.ceil((from - start) / step) * step; start + seconds <= to; seconds += step) {
      const at = drawn(start + seconds);
      if (at < free || at > length * 0.93) continue;
      ticks.push({ left: percent(at), seconds });
      free = at + step * 0.9;
    }
  }
  return { ticks, pauses, between: (from, to) => ({ left: percent(drawn(from)), width: percent(drawn(to) - drawn(from)) }) };
}
