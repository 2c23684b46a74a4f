import express from "express";

const CENTS = new Map([
  ["OAK", 1250],
  ["ELM", 310],
  ["FIR", 99],
]);

export function createApp() {
  const app = express();
  app.get("/health", (request, response) => response.json({ ok: true }));
  app.get("/quotes/:symbol", (request, response) => {
    const { symbol } = request.params;
    if (CENTS.has(symbol)) response.json({ symbol, cents: CENTS.get(symbol) });
    else response.status(404).json({ error: "unknown symbol" });
  });
  return app;
}
