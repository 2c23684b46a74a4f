export class Replica {
  #items = new Map();

  /** Changes only the fields that are named; null removes one. A removed item stays removed. */
  set(id, fields) {
    if (this.#items.get(id) === null) return;
    const merged = Object.entries({ ...this.#items.get(id), ...fields });
    this.#items.set(id, Object.fromEntries(merged.filter(([, value]) => value !== null)));
  }

  remove(id) {
    this.#items.set(id, null);
  }

  /** Each item's fields, by id. */
  list() {
    return structuredClone(Object.fromEntries([...this.#items].filter(([, fields]) => fields)));
  }
}
