import { allNotes, fetchPage } from "./notes.mjs";

export async function hasTag(base, tag) {
  return (await fetchPage(base, { limit: 1, tag })).items.length > 0;
}

export async function countByTag(base) {
  const counts = {};
  for await (const { tag } of allNotes(base, { limit: 50 })) counts[tag] = (counts[tag] ?? 0) + 1;
  return counts;
}
