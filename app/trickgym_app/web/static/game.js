// A game in progress. The server holds it, and this page asks for each agent's move when it has had time to be seen.

import { spoken } from "./cards.js";
import { felt, opinion } from "./felt.js";
import { ask, button, byId, el, handsOff, openReview, show, showError } from "./page.js";
import { result, tools } from "./sheet.js";

const PACES = { slow: 1.8, normal: 1, fast: 0.4, instant: 0 };
const MOVE_MS = 650, TRICK_MS = 1700, DEAL_MS = 5000;
const STALE = 409;

export async function game(signal, id) {
  const path = `tables/${id}`;
  let view, hint, timer, busy = false, paused = false, stuck = false;
  signal.addEventListener("abort", () => clearTimeout(timer));

  const pace = () => (localStorage.pace in PACES ? localStorage.pace : "normal");

  function update(next) {
    [view, hint, stuck] = [next, null, false];
    const last = view.trick.at(-1) ?? view.calls.at(-1);
    const told = last ? `Player ${last.seat}: ${spoken(last.card ?? last.call)}.` : "";
    byId("spoken").textContent = [told, ...view.result, view.waiting === "you" ? "Your turn." : ""].join(" ");
    draw();
    if (!byId("dialog").open) document.querySelector("main [data-move]:enabled, main .main")?.focus({ preventScroll: true });
  }

  async function send(action, more) {
    if (busy) return;
    busy = true;
    try {
      const next = await ask(`${path}/${action}`, { version: view.version, ...more });
      await handsOff();
      if (signal.aborted) return;
      showError(null);
      update(next);
    } catch (error) {
      showError(error);
      if (error.status === STALE) await ask(path).then(update, showError);
      else (stuck = true), draw();
    } finally {
      busy = false;
    }
  }

  function schedule() {
    clearTimeout(timer);
    if (paused || stuck || !(view.waiting === "agent" || (view.waiting === "deal" && view.you === null))) return;
    const wait = view.waiting === "deal" ? DEAL_MS : view.taker === null ? MOVE_MS : TRICK_MS;
    timer = setTimeout(() => (byId("dialog").open || busy ? schedule() : send("advance")), 5 + wait * PACES[pace()]);
  }

  async function toggleHint() {
    const asked = view;
    paused = view.you === null;
    clearTimeout(timer);
    const answer = hint ? null : await ask(`${path}/hint?version=${view.version}`).catch(showError);
    if (asked === view) (hint = answer), draw();
  }

  function controls() {
    const { waiting, you } = view;
    const paces = Object.keys(PACES).map((name) => el("option", { selected: name === pace() }, name));
    const onchange = (event) => ((localStorage.pace = event.target.value), event.target.blur(), schedule());
    const review = async () => openReview(await (await fetch(`api/${path}/record`)).blob(), sessionStorage[path], view.deal);
    return el("div", { class: "actions" },
      stuck && button("Try again", "t", () => ask(path).then((next) => (showError(null), update(next)), showError), { class: "main" }),
      waiting === "deal" && button("Next deal", "n", () => send("advance"), { class: "main" }),
      waiting === "over" && button("New game", "n", () => (location.hash = ""), { class: "main" }),
      !view.result.length && button("Hint", "h", toggleHint, { disabled: waiting !== (you === null ? "agent" : "you") }),
      you === null && waiting !== "over" && button(paused ? "Go on" : "Pause", "p", () => ((paused = !paused), draw())),
      you === null && paused && waiting === "agent" && button("Step", "n", () => send("advance")),
      view.result.length > 0 && button("Replay", null, () => review().catch(showError)),
      view.sheet.length > 0 && el("a", { class: "button", href: `api/${path}/record`, download: true }, "Save record"),
      el("label", {}, "Pace ", el("select", { "data-id": "pace", onchange }, paces)));
  }

  function draw() {
    if (signal.aborted) return;
    const moves = { legal: view.legal, ranking: hint?.ranking, play: (move) => send("move", { move }) };
    const turn = view.turn !== null && (view.waiting === "you" ? "Your turn" : `Player ${view.turn} to move`);
    show(`${view.title}, deal\u00a0${view.deal}`, tools(view), felt(view, view.you ?? 0, moves),
      el("div", { class: "below", "data-waiting": view.waiting, "data-version": view.version },
        result(view), hint ? opinion(hint.agent, hint.ranking) : turn && el("p", { class: view.waiting }, turn), controls()));
    schedule();
  }

  update(await ask(path));
}
