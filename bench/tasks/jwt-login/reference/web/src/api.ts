import { getToken, setToken } from "./session";

const bearer = () => ({ Authorization: `Bearer ${getToken()}` });

async function read(response: Response) {
  const body = await response.json();
  if (response.status === 401) setToken(null);
  if (!response.ok) throw new Error(body.error);
  return body;
}

export async function login(username: string, password: string) {
  const response = await fetch("/api/login", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ username, password }),
  });
  setToken((await read(response)).token);
}

export async function logout() {
  await fetch("/api/logout", { method: "POST", headers: bearer() });
  setToken(null);
}

export async function getName(): Promise<string> {
  return (await read(await fetch("/api/me", { headers: bearer() }))).username;
}

export async function getNotes(): Promise<string[]> {
  return (await read(await fetch("/api/notes", { headers: bearer() }))).notes;
}
