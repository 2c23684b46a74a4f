export function lines(text) {
  throw new Error("not implemented");
}
