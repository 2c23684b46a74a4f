export function lines(text) {
  return JSON.parse(text).map((row) => `${row.name}: ${row.points}`);
}
