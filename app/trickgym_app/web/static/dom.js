// Elements. A redraw changes those that are there, so the focus, an open list or section and a pressed button outlast it.

const LISTENERS = ["onclick", "onchange", "oninput", "onsubmit"];

export const byId = (id) => document.getElementById(id);
export const control = (id) => document.querySelector(`[data-id="${CSS.escape(id)}"]`);
export const classes = (marks) => Object.keys(marks).filter((name) => marks[name]).join(" ");
const present = (children) => children.flat(Infinity).filter((child) => child !== false && child != null && child !== "");

/** An element. False and null leave an attribute or a child out. Text stays text. */
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (LISTENERS.includes(name)) node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

/** A button that `key` presses too. */
export function button(label, key, onclick, attributes = {}) {
  return el("button", { type: "button", "aria-keyshortcuts": key, "data-id": label, onclick, ...attributes }, label);
}

/** A list of `choices`, each with a `key` and a `label`. It shows `chosen` until a redraw, so never a choice that was refused. */
export function select(name, choices, chosen, onchange, attributes = {}) {
  const options = choices.map(({ key, label }) => el("option", { value: key, selected: key === chosen }, label));
  function changed({ target }) {
    const wanted = target.value;
    target.value = chosen;
    onchange(wanted);
  }
  return el("select", { name, "data-id": name, onchange: changed, ...attributes }, options);
}

/** Make the children of `parent` look like `children`. An element never turns into one with another `data-id`. */
export function fill(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((node, place) => {
    const old = parent.childNodes[place];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName || old.dataset?.id !== node.dataset?.id) old.replaceWith(node);
    else if (old instanceof Element) change(old, node);
    else if (old.data !== node.data) old.data = node.data;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function change(old, node) {
  if (old.matches("details")) node.open = old.open;
  const { value, checked } = node, isSame = old.isEqualNode(node);
  for (const { name } of [...old.attributes]) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of LISTENERS) old[name] = node[name];
  fill(old, ...node.childNodes);
  if (isSame) return;
  if (old.matches("select, input[type=number]") && old.value !== value) old.value = value;
  if (old.matches("input")) old.checked = checked;
}
