import pytest

from tests.gates.contracts.trees import calls, listed, traffic

CASES = {
    "fetch": (
        {
            "a.js": """
                const ROOT = import.meta.env.VITE_API ?? "/api";
                export const one = (id) => fetch(`${ROOT}/orders/${encodeURIComponent(id)}?full=1`);
                export const add = (body) => window.fetch(ROOT + "/orders", { method: "post", body });
                export function like(id, on) { return fetch("/likes/" + id, { method: on ? "PUT" : "DELETE" }); }
                export function search(q) {
                  const url = new URL("/search", "https://example.com/x");
                  url.searchParams.set("q", q);
                  return fetch(url);
                }
                export const live = () => new WebSocket("ws://localhost:8000/live");
            """
        },
        """GET /api/orders/{id}, POST /api/orders, PUT /likes/{id}, DELETE /likes/{id}
        GET https://example.com/search, WEBSOCKET ws://localhost:8000/live""",
    ),
    "wrappers around fetch": (
        {
            "lib/http.ts": """
                async function send<T>({ method, path, ...rest }: Options): Promise<T> {
                  const response = await fetch(`/api/${path}`, { method, ...rest });
                  return response.json();
                }
                export const get = (path: string) => send({ method: "GET", path });
                export function post(path: string, body: unknown) { return send({ method: "POST", path, body }); }
            """,
            "page.ts": """
                import * as api from "./lib/http";
                export async function load({ params }) {
                  api.get("tags");
                  const user = await api.post("users", {});
                  await api.post(`orders/${params.id}/pay`, { user });
                }
            """,
        },
        "GET /api/tags, POST /api/users, POST /api/orders/{id}/pay",
    ),
    "a wrapper of any name, and a table of paths": (
        {
            "paths.js": 'export const PATHS = { orders: "/orders", one: (id) => `/orders/${id}` };',
            "talk.js": 'export const talk = (where, options = {}) => fetch("/v2" + where, { ...options });',
            "Page.vue": """
                <template><p>fetch("/not/code")</p></template>
                <script setup>
                import { PATHS } from "./paths";
                import { talk } from "./talk";
                const all = () => talk(PATHS.orders);
                const drop = (id) => talk(PATHS.one(id), { method: "DELETE" });
                </script>
            """,
        },
        "GET /v2/orders, DELETE /v2/orders/{id}",
    ),
    "a client from a React context": (
        {
            "Client.js": """
                export default class Client {
                  constructor() { this.root = "/api"; }
                  ask(options) { return fetch(this.root + options.url, { method: options.method }); }
                  put(url, options) { return this.ask({ method: "PUT", url, ...options }); }
                }
            """,
            "Provider.jsx": """
                import { createContext, useContext, useMemo } from "react";
                import Client from "./Client";
                const Shared = createContext();
                export function Provider({ children }) {
                  const api = useMemo(() => new Client(), []);
                  return <Shared.Provider value={api}>{children}</Shared.Provider>;
                }
                export const useApi = () => useContext(Shared);
            """,
            "Page.jsx": """
                import { useApi } from "./Provider";
                export function Page() {
                  const api = useApi();
                  return <button onClick={() => api.put("/me")} />;
                }
            """,
        },
        "PUT /api/me",
    ),
    "axios": (
        {
            "http.ts": """
                import axios from "axios";
                axios.defaults.baseURL = "/plain";
                export default axios.create({ baseURL: `${process.env.HOST}/api` });
            """,
            "orders.ts": """
                import axios from "axios";
                import http from "./http";
                abstract class Store {
                  name = "placeholder";
                  one(id: number) { return http.get<Thing>(`/${this.name}/${id}`); }
                }
                export class Orders extends Store { name = "orders"; }
                export const save = (data) => http({ url: "orders", method: "put", data });
                export const ping = () => axios.head("/ping");
                export const far = () => http.post("https://example.com/far");
            """,
        },
        "GET {HOST}/api/orders/{id}, PUT {HOST}/api/orders, HEAD /plain/ping, POST https://example.com/far",
    ),
    "superagent": (
        {
            "agent.js": """
                import request from "superagent";
                const verbs = { del: (url) => request.del(`/api${url}`).then(body) };
                export const Orders = {
                  drop: (id) => verbs.del(`/orders/${id}`),
                  add: (order) => request("POST", "/api/orders").send(order),
                };
            """
        },
        "DELETE /api/orders/{id}, POST /api/orders",
    ),
    "requests": (
        {
            "client.py": """
                import os
                from urllib.parse import urljoin

                import requests

                BASE = os.environ.get("SHOP", "http://localhost:8000/api/")

                class Shop:
                    def __init__(self, base=BASE):
                        self.base, self.session = base, requests.Session()

                    def _ask(self, method, path, **options):
                        return self.session.request(method, urljoin(self.base, path), **options).json()

                    def orders(self):
                        return self._ask("GET", "orders")

                    def pay(self, order):
                        return self._ask("POST", "orders/{}/pay".format(order.id), json={})

                def drop(id):
                    requests.delete(url="%sorders/%d" % (BASE, id))
            """
        },
        """GET http://localhost:8000/api/orders, POST http://localhost:8000/api/orders/{id}/pay
        DELETE http://localhost:8000/api/orders/{id}""",
    ),
    "httpx": (
        {
            "client.py": """
                from dataclasses import dataclass
                from httpx import AsyncClient, Client

                async def total(id):
                    async with AsyncClient(base_url="http://shop/api") as client:
                        return await client.get(f"/orders/{id}/total")

                @dataclass
                class Stock:
                    http: Client

                    def count(self, sku):
                        return self.http.put(f"/stock/{sku}")
            """
        },
        "GET http://shop/api/orders/{id}/total, PUT {client}/stock/{sku}",
    ),
    "generated clients": (
        {
            "client/sdk.gen.ts": """
                export const read = (options) => (options.client ?? client).get({ url: "/orders/{id}", ...options });
                export class Old { static add(d) { return __request(OpenAPI, { method: "POST", url: "/orders" }); } }
            """,
            "swagger.ts": """
                /* This file was generated. */
                export class Api extends HttpClient {
                  tags = {
                    drop: (tag) => this.request({
                      path: `/tags/${tag}`,
                      method: "DELETE",
                    }),
                  };
                }
            """,
            "typed.ts": 'export const me = () => client.PATCH("/me", {});',
            "stock_api.py": """
                # Generated by OpenAPI Generator.
                class StockApi:
                    def count(self, sku):
                        return self.api_client.param_serialize(method="PUT", resource_path="/stock/{sku}")
            """,
        },
        "GET {api}/orders/{id}, POST {api}/orders, DELETE {api}/tags/{tag}, PATCH {api}/me, PUT {api}/stock/{sku}",
    ),
}
UNKNOWN = [
    "export const go = (url) => fetch(url);",
    "export const go = (rest) => fetch(`/orders${rest}`);",
    "export const go = (path) => fetch(`/api/${path}`);",
    'export const go = (method) => fetch("/orders", { method });',
    "export const go = (...args) => ((url) => fetch(`http://localhost:3000${url}`))(...args);",
    'export const go = (thing) => thing.post("/orders");',
    'axios.interceptors.request.use((c) => { c.url = tenant() + c.url; return c; }); axios.get("/orders");',
]


@pytest.mark.parametrize("case", CASES)
def test_calls(case):
    files, expected = CASES[case]
    assert calls(files) == listed(expected)


@pytest.mark.parametrize("code", UNKNOWN)
def test_a_call_that_cannot_be_resolved_is_listed_and_not_guessed(code):
    found = traffic({"a.js": code})
    assert (found.requests, [(each.file, each.line) for each in found.unresolved]) == ([], [("a.js", 1)])


def test_a_call_is_placed_where_its_path_is_written():
    found = traffic(CASES["wrappers around fetch"][0])
    assert [(each.file, each.line) for each in found.requests] == [("page.ts", 3), ("page.ts", 4), ("page.ts", 5)]
    assert found.unresolved == []


def test_code_that_is_broken_or_circles_or_is_nested_without_end_hides_no_other_call():
    files = {
        "broken.js": 'fetch("/a", {{{ class',
        "circle.py": 'import requests\nfrom circle import A\ndef f(u):\n    return f(u + u) or requests.get(A + "/")\n',
        "deep.js": "fetch(" + "(" * 5000 + '\n"/x"' + ")\n" * 5001,
        "sound.js": 'fetch("/sound");',
    }
    found = traffic(files)
    assert "GET /sound" in map(str, found.requests)
    assert [each.file for each in found.unresolved if each.kind == "code"] == ["deep.js"]
