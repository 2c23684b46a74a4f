export function rateLimit({ limit, windowMs, now }) {
  const windows = new Map();
  return (request, response, next) => {
    const key = request.get("X-Api-Key");
    if (!key) return response.status(401).json({ error: "no key" });
    const time = now();
    if (!windows.has(key) || time >= windows.get(key).ends) windows.set(key, { ends: time + windowMs, used: 0 });
    const window = windows.get(key);
    window.used += 1;
    response.set("X-RateLimit-Remaining", Math.max(0, limit - window.used));
    if (window.used <= limit) return next();
    response.set("Retry-After", Math.ceil((window.ends - time) / 1000));
    response.status(429).json({ error: "slow down" });
  };
}
