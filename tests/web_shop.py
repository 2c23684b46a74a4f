"""A web app on plain Node, which extraction cannot read. The feature to build: an order's page shows its total."""

URL = "http://localhost:8123"
APP = {"start": "node server.js", "url": URL, "step_timeout": 2}

SERVER = """const http = require("node:http");
const fs = require("node:fs");
const { answer } = require("./api.js");

http.createServer((request, response) => {
  let body = "";
  request.on("data", (chunk) => { body += chunk; }).on("end", () => {
    const isPage = !request.url.startsWith("/api/");
    const [status, content] = isPage ? [200, fs.readFileSync("page.html")] : answer(request, body && JSON.parse(body));
    response.writeHead(status, { "content-type": isPage ? "text/html" : "application/json" });
    response.end(isPage ? content : JSON.stringify(content));
  });
}).listen(8123);
"""
NO_API = 'exports.answer = () => [404, { error: "unknown" }];\n'
API = """exports.answer = (request, sent) => {
  if (request.url !== "/api/orders/1/total") return [404, { error: "unknown" }];
  return [200, { total_cents: 199 * sent.quantity }];
};
"""
NO_PAGE = "<h1>Order 1</h1>\n"
PAGE = """<h1>Order 1</h1>
<label>Quantity <input></label> <button>Update</button> <p></p>
<script>
document.querySelector("button").onclick = async () => {
  const body = JSON.stringify({ quantity: Number(document.querySelector("input").value) });
  const order = await (await fetch("/api/orders/1/total", { method: "POST", body })).json();
  document.querySelector("p").textContent = `Total: $${order.total_cents / 100}`;
};
</script>
"""
BASE = {"server.js": SERVER, "api.js": NO_API, "page.html": NO_PAGE}
WRONG_FIELD = PAGE.replace("order.total_cents", "order.totalCents")
WRONG_TYPE = API.replace("199 * sent.quantity", "String(199 * sent.quantity)")

STEPS = [{"goto": "/orders/1"}, {"fill": {"Quantity": "3"}}, {"click": "Update"}, {"see": "Total: $5.97"}]
TITLE = "browse: goto /orders/1; fill Quantity = 3; click Update; see Total: $5.97"
EXAMPLE = {"params": {"id": 1}, "request": {"quantity": 2}, "response": {"total_cents": 398}}


def contract(*examples, **schema):
    shapes = {"request": {"quantity": "int"}, "response": {"total_cents": "int"}}
    endpoint = {"method": "POST", "path": "/api/orders/{id}/total", **shapes, "examples": list(examples)}
    parties = {"owner": "backend_agent", "consumers": ["frontend_agent"]}
    return {"id": "orders", **parties, "schema": {"endpoints": [endpoint], **schema}}
