// What the page knows: where it is, what the server last said, and whether the server can be reached.

const token = new URLSearchParams(location.search).get("token");
const answers = new Map();

export const state = { trouble: "", notice: null, busy: false, redraw: () => {} };

/** The address is #/RUN/VIEW?CHOICES, so every view can be linked to, and Back works. */
export function place() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [run = "", view = "overview"] = path.split("/");
  return { run, view, choices: Object.fromEntries(new URLSearchParams(query)) };
}

export function query(choices) {
  const text = new URLSearchParams(Object.entries(choices).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

/** The address of another view of this run, in the same epoch. */
export function link(view, choices = {}) {
  return `#/${place().run}/${view}${query({ epoch: place().choices.epoch, ...choices })}`;
}

export function choose(choices) {
  location.replace(link(place().view, { ...place().choices, ...choices }));
}

export async function ask(path, body) {
  let response;
  try {
    response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: body && JSON.stringify(body),
    });
  } catch {
    throw new Error("The dashboard's server does not answer. This page goes on once `maestro dashboard` runs again.");
  }
  const json = response.headers.get("content-type") === "application/json";
  if (response.ok) return response.json();
  throw Object.assign(new Error(json ? (await response.json()).error : await response.text()), { status: response.status });
}

/** The latest {data} or {error} for a path, or {} at first. What is missing or stale is fetched, then drawn. */
export function need(path) {
  if (!answers.has(path)) answers.set(path, { stale: true });
  const answer = answers.get(path);
  answer.used = true;
  if (answer.stale && !answer.loading) {
    Object.assign(answer, { stale: false, loading: true });
    ask(path)
      .then((data) => Object.assign(answer, { data, error: "" }))
      .catch((error) => (answer.error = error.message))
      .finally(() => {
        answer.loading = false;
        state.redraw();
      });
  }
  return answer;
}

/** Marks answers as stale, and forgets those that nothing has asked for since the last time. */
export function expire(matches = () => true) {
  for (const [path, answer] of answers) {
    if (!matches(path)) continue;
    if (answer.used) Object.assign(answer, { stale: true, used: false });
    else answers.delete(path);
  }
  state.redraw();
}

/** Does what a person asked for, and says how it went. */
export async function act(work, done = "") {
  if (state.busy) return;
  Object.assign(state, { busy: true, notice: null });
  state.redraw();
  try {
    await work();
    if (done) say(done);
  } catch (error) {
    state.notice = { text: error.message, failed: true };
  }
  state.busy = false;
  expire();
}

export function say(text) {
  const notice = (state.notice = { text });
  state.redraw();
  setTimeout(() => {
    if (state.notice === notice) state.notice = null;
    state.redraw();
  }, 4000);
}
