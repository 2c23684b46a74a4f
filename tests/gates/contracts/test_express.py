import pytest

from tests.gates.contracts.trees import listed, routes

CASES = {
    "mounts across CommonJS files": (
        {
            "app.js": """
                const express = require("express");
                const { prefix } = require("./config");
                const app = express();
                app.set("port", 80);
                app.get("port");
                app.options("*", require("cors")());
                app.use(prefix, auth, require("./routes"));
                require("./routes/health")(app);
            """,
            "config.js": 'module.exports = { prefix: process.env.PREFIX || "/api" };',
            "routes/health.js": 'module.exports = function (server) { server.get("/health", (q, r) => r.end()); };',
            "routes/index.js": """
                const router = require("express").Router();
                [{ path: "/orders", route: require("./orders") }].forEach((each) => router.use(each.path, each.route));
                module.exports = router;
            """,
            "routes/orders.js": """
                const { Router } = require("express");
                const router = new Router();
                router.route("/").all(check).get(list).post(auth, create);
                router.get("/:id(\\\\d+)/lines/:line?", show).delete(["/:id", "/old/:id"], remove);
                exports = module.exports = router;
            """,
        },
        """GET /health, GET /api/orders, POST /api/orders, GET /api/orders/{id}/lines, GET /api/orders/{id}/lines/{line}
        DELETE /api/orders/{id}, DELETE /api/orders/old/{id}""",
    ),
    "TypeScript classes and path aliases": (
        {
            "package.json": "{}",
            "tsconfig.json": '{"compilerOptions": {"baseUrl": "src", "paths": {"@routes/*": ["routes/*"]}}}',
            "src/server.ts": """
                import App from "./app.js";
                import { Orders } from "@routes/orders";
                new App([new Orders()]).listen();
            """,
            "src/app.ts": """
                import * as express from "express";
                enum Version { One = "v1" }
                export default class App {
                  app: express.Application;
                  constructor(parts: Part[]) {
                    this.app = express();
                    this.mount(parts);
                  }
                  private mount(parts: Part[]) {
                    for (const part of parts) this.app.use(`/${Version.One}`, part.router);
                  }
                }
            """,
            "src/routes/orders.ts": """
                import { Router } from "express";
                export class Orders {
                  path = "/orders";
                  router = Router();
                  constructor() { this.add(); }
                  private add() { this.router.put<Params>(`${this.path}/:id`, this.update); }
                }
            """,
        },
        "PUT /v1/orders/{id}",
    ),
    "a factory, re-exports, and a router's own sub-router": (
        {
            "main.mjs": """
                import express from "express";
                import * as parts from "./parts/index.mjs";
                export function build({ db }) {
                  const app = express();
                  app.use("/shops/:shop", parts.stock(db));
                  app.all("/echo", (req, res) => res.send(req.body));
                  app.all("/shops/*", (req, res, next) => next());
                  return app;
                }
            """,
            "parts/index.mjs": 'export { default as stock } from "./stock.mjs";',
            "parts/stock.mjs": """
                import express from "express";
                export default (db) => {
                  const router = express.Router({ mergeParams: true }), items = express.Router();
                  router.use("/items", items);
                  items.patch("/:sku", async (req, res) => res.json(await db.get("/key")));
                  return router;
                };
            """,
        },
        "ANY /echo, PATCH /shops/{shop}/items/{sku}",
    ),
    "every file of a folder": (
        {
            "app.js": """
                const fs = require("fs"), app = require("express")();
                fs.readdirSync("./routes").forEach((file) => app.use("/" + file, require("./routes/" + file)));
            """,
            "routes/a.js": 'module.exports = require("express").Router().get("/x", show);',
        },
        "",
    ),
    "tests and mocks serve nothing": (
        {
            "app.test.js": 'const app = require("express")(); app.get("/fake", show);',
            "cache.js": 'const cache = new Map(); cache.get("/orders", 1);',
        },
        "",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_routes(case):
    files, expected = CASES[case]
    assert routes(files) == listed(expected)
