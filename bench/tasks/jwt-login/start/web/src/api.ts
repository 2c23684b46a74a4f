export async function getNotes(): Promise<string[]> {
  const response = await fetch("/api/notes");
  return (await response.json()).notes;
}
