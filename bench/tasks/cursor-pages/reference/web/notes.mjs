export async function fetchPage(base, { limit = 20, cursor, tag } = {}) {
  const query = new URLSearchParams({ limit, ...(cursor && { cursor }), ...(tag && { tag }) });
  const response = await fetch(`${base}/api/notes?${query}`);
  const page = await response.json();
  if (!response.ok) throw new Error(page.error);
  return { items: page.items, nextCursor: page.next_cursor };
}

export async function* allNotes(base, { limit = 20, tag } = {}) {
  let cursor;
  do {
    const { items, nextCursor } = await fetchPage(base, { limit, cursor, tag });
    yield* items;
    cursor = nextCursor;
  } while (cursor);
}
