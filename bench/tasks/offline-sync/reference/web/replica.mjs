import { pull, push } from "./transport.mjs";

export class Replica {
  #base;
  #fetch;
  #state;

  constructor(base, { fetch = globalThis.fetch, saved } = {}) {
    this.#base = base;
    this.#fetch = fetch;
    this.#state = saved ? JSON.parse(saved) : { rev: 0, pulled: {}, edits: [] };
  }

  /** Changes only the fields that are named; null removes one. A removed item stays removed. */
  set(id, fields) {
    this.#state.edits.push({ op_id: crypto.randomUUID(), id, set: structuredClone(fields) });
  }

  remove(id) {
    this.#state.edits.push({ op_id: crypto.randomUUID(), id, delete: true });
  }

  /** Each item's fields, by id. */
  list() {
    const items = new Map(Object.entries(this.#state.pulled));
    for (const { id, set } of this.#state.edits) {
      const merged = Object.entries({ ...items.get(id), ...set }).filter(([, value]) => value !== null);
      items.set(id, set && items.get(id) !== null ? Object.fromEntries(merged) : null);
    }
    return structuredClone(Object.fromEntries([...items].filter(([, fields]) => fields)));
  }

  async sync() {
    const state = this.#state;
    const sent = [...state.edits];
    if (sent.length) await push(this.#fetch, this.#base, sent);
    for (let more = true; more; ) {
      const page = await pull(this.#fetch, this.#base, state.rev);
      more = page.more && page.items.at(-1).rev > state.rev;
      for (const item of page.items) {
        state.pulled[item.id] = item.deleted ? null : item.fields;
        state.rev = item.rev;
      }
    }
    // Only now does what was pulled hold them.
    state.edits = state.edits.filter((edit) => !sent.includes(edit));
  }

  save() {
    return JSON.stringify(this.#state);
  }
}
