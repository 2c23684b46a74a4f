// Builds elements and brings the page up to date. A string always becomes a text node, never markup.

/** h("a.button.primary", {href}, ...children). The attributes may be left out; false and null are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.handlers = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = element.handlers[name] = value;
    else if (name === "class") classes.push(value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.some(Boolean)) element.className = classes.filter(Boolean).join(" ");
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  if (tag === "textarea") element.value = attributes.value ?? "";
  return element;
}

const keyOf = (node) => node.dataset?.key;

/** Changes only what differs, so that focus, scrolling and a selection all outlive an update. */
export function patch(parent, fresh) {
  const wanted = new Set(fresh.map(keyOf));
  for (const old of [...parent.childNodes]) if (keyOf(old) && !wanted.has(keyOf(old))) old.remove();
  let old = parent.firstChild;
  for (const node of fresh) {
    while (old && keyOf(node) && !keyOf(old) && comesLater(old, keyOf(node))) old = drop(old);
    if (old && old.nodeName === node.nodeName && keyOf(old) === keyOf(node)) {
      update(old, node);
      old = old.nextSibling;
    } else parent.insertBefore(node, old);
  }
  while (old) old = drop(old);
}

function comesLater(node, key) {
  while ((node = node.nextSibling)) if (keyOf(node) === key) return true;
  return false;
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function update(old, node) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value; // the content security policy forbids the attribute
    else old.setAttribute(name, value);
  }
  for (const name in { ...old.handlers, ...node.handlers }) old[name] = node.handlers[name] ?? null;
  old.handlers = node.handlers;
  const { value, checked } = node;
  patch(old, [...node.childNodes]);
  if (!node.matches("input, select, textarea")) return;
  // A control shows what the address or its draft says, whatever was done to the element before.
  if (old.value !== value) old.value = value;
  if (old.checked !== checked) old.checked = checked;
}
