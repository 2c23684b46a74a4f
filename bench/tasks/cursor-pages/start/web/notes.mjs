export async function fetchPage(base, { limit = 20, offset = 0, tag } = {}) {
  const query = new URLSearchParams({ limit, offset, ...(tag && { tag }) });
  const response = await fetch(`${base}/api/notes?${query}`);
  return response.json();
}

export async function* allNotes(base, { limit = 20, tag } = {}) {
  for (let offset = 0; ; offset += limit) {
    const notes = await fetchPage(base, { limit, offset, tag });
    yield* notes;
    if (notes.length < limit) return;
  }
}
