// What the page knows: where it is, what the server last said, and whether the server can be reached.

export const token = new URLSearchParams(location.search).get("token");
const answers = new Map();

const NO_ANSWER = "The dashboard's server does not answer. This page goes on once `maestro dashboard` runs again.";

export const state = { trouble: "", notice: null, busy: 0, redraw: () => {} };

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
  const { run, view, choices: before } = place();
  location.replace(run === "runs" ? `#/runs${query({ ...before, ...choices })}` : link(view, { ...before, ...choices }));
}

const drafts = new Map(JSON.parse(sessionStorage.drafts ?? "[]"));

/** The attributes of a field whose text is kept, across views and reloads, until `dropDrafts`. */
export function draft(form, name, first = "") {
  const key = `${form}/${name}`;
  const oninput = (event) => {
    drafts.set(key, event.target.value);
    storeDrafts();
  };
  return { name, value: drafts.get(key) ?? first, oninput };
}

/** As `draft`, for a checkbox. */
export function draftTick(form, name) {
  const key = `${form}/${name}`;
  const oninput = (event) => {
    drafts.set(key, event.target.checked);
    storeDrafts();
  };
  return { type: "checkbox", name, checked: Boolean(drafts.get(key)), oninput };
}

export function dropDrafts(form) {
  for (const key of drafts.keys()) if (key.startsWith(`${form}/`)) drafts.delete(key);
  storeDrafts();
}

function storeDrafts() {
  sessionStorage.drafts = JSON.stringify([...drafts]);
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
    state.trouble = NO_ANSWER;
    throw new Error(NO_ANSWER);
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

/** The server answers again, so what was said while it did not is no longer true. */
export function recover() {
  state.trouble = "";
  if (state.notice?.text === NO_ANSWER) state.notice = null;
}

let lastAction = Promise.resolve();

/** Does what a person asked for, and says how it went. Actions take turns, so the server hears the last one last. */
export function act(work, done = "") {
  state.busy += 1;
  state.notice = null;
  state.redraw();
  lastAction = lastAction.then(async () => {
    try {
      await work();
      if (done) say(done);
    } catch (error) {
      state.notice = { text: error.message, failed: true };
    }
    state.busy -= 1;
    expire();
  });
}

export function say(text) {
  const notice = (state.notice = { text });
  state.redraw();
  setTimeout(() => {
    if (state.notice === notice) state.notice = null;
    state.redraw();
  }, 4000);
}
