const listeners = new Set<() => void>();

export const getToken = () => localStorage.getItem("token");

export function setToken(token: string | null) {
  if (token) localStorage.setItem("token", token);
  else localStorage.removeItem("token");
  listeners.forEach((listener) => listener());
}

export function onToken(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}
