function read(response) {
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return response.json();
}

export async function push(fetch, base, ops) {
  const headers = { "Content-Type": "application/json" };
  return read(await fetch(`${base}/api/push`, { method: "POST", headers, body: JSON.stringify({ ops }) }));
}

export async function pull(fetch, base, rev) {
  return read(await fetch(`${base}/api/pull?since=${rev}`));
}
