function add(parent, tag, text) {
  const element = document.createElement(tag);
  element.textContent = text;
  document.querySelector(parent).append(element);
}

async function showLines(id) {
  const order = await (await fetch(`/api/orders/${id}`)).json();
  for (const line of order.lines) add("ul", "li", `${line.quantity} x ${line.name}`);
}

const id = location.pathname.split("/")[2] || "A1";
document.querySelector("h1").textContent = `Order ${id}`;
await showLines(id);
