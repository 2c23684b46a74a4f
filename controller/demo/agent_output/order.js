function add(parent, tag, text) {
  const element = document.createElement(tag);
  element.textContent = text;
  document.querySelector(parent).append(element);
}

async function showLines(id) {
  const order = await (await fetch(`/api/orders/${id}`)).json();
  for (const line of order.lines) add("ul", "li", `${line.quantity} x ${line.name}`);
}

async function showTotal(id) {
  const order = await (await fetch(`/api/orders/${id}/total`)).json();
  add("main", "p", `Total: $${(order.total_cents / 100).toFixed(2)}`);
}

const id = location.pathname.split("/")[2] || "A1";
document.querySelector("h1").textContent = `Order ${id}`;
await showLines(id);
await showTotal(id);
