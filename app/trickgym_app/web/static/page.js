// The page around the table: elements, the server, errors and dialogs.

export const byId = (id) => document.getElementById(id);

/** An element. Attributes named on… are listeners; false and null leave an attribute or a child out. */
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return node;
}

/** A button that the letter `key` presses too. */
export function button(label, key, onclick, attributes = {}) {
  const title = key && `${label} (${key.replace("Arrow", "")})`;
  return el("button", { type: "button", "data-key": key, "data-id": label, title, onclick, ...attributes }, label);
}

/** Ask the server: a GET, or a POST of `body`. Its refusals are thrown. */
export async function ask(path, body) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const options = body && { method: "POST", headers: { "content-type": "application/json" }, body: sent };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("the server does not answer; is trickgym serve still running?");
  });
  const answer = await response.json().catch(() => ({ error: `the server failed (${response.status})` }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export function showError(error) {
  byId("error").hidden = !error;
  byId("error").textContent = error ? error.message[0].toUpperCase() + error.message.slice(1) : "";
}

/** Replace the page's parts, and keep the keyboard on the control that had it. */
export function show(heading, tools, ...content) {
  const focused = document.activeElement?.dataset.id;
  byId("heading").textContent = heading;
  byId("tools").replaceChildren(...tools.filter(Boolean));
  byId("screen").replaceChildren(...content.filter(Boolean));
  if (focused) document.querySelector(`[data-id="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

let pressing = false;
addEventListener("pointerdown", (event) => (pressing = Boolean(event.target.closest("button:enabled, a"))));
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(() => (pressing = false)));

/** Wait while a button is held down or a list is open, which a redraw would take away. */
export async function handsOff() {
  const listIsOpen = () => CSS.supports("selector(:open)") && document.querySelector("select:open");
  while (pressing || listIsOpen()) await new Promise((resume) => setTimeout(resume, 50));
}

export function openDialog(...content) {
  byId("dialog-body").replaceChildren(...content);
  byId("dialog").showModal();
  byId("dialog").scrollTop = 0;
}

export async function openRules(game) {
  const rules = el("article");
  rules.innerHTML = (await ask(`games/${game}/rules`)).html; // the package's own page, with HTML escaped
  openDialog(rules);
}

export async function openReview(record, agent, deal = 1) {
  const { id } = await ask(agent ? `reviews?agent=${encodeURIComponent(agent)}` : "reviews", record);
  location.hash = `review/${id}/${deal}`;
}
