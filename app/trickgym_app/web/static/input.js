// The keyboard, and the rule that the second half of a double click, tap or key press does nothing.

import { byId, el } from "./dom.js";

const ARROWS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
const PRESSES = ["Enter", " "];
const DOUBLE_MS = 600, DOUBLE_PIXELS = 24;
let latest = null, guarded = null; // the latest press, and the one that must not be repeated

/** The press that is being handled changes the game, so an echo of it must not reach what comes next. */
export function guardAgainstEcho() {
  guarded = latest;
}

const isNear = (event, press) => Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) < DOUBLE_PIXELS;

function isEcho(event) {
  const isSame = guarded && (event.key ? event.key === guarded.key : isNear(event, guarded));
  if (isSame && (event.repeat || event.detail > 1 || event.timeStamp - guarded.timeStamp < DOUBLE_MS)) {
    event.preventDefault();
    event.stopPropagation();
    return true;
  }
  [latest, guarded] = [event, null];
  return false;
}

function chooseMove(step) {
  const moves = [...document.querySelectorAll("[data-move]:enabled")], at = moves.indexOf(document.activeElement);
  moves[at < 0 ? 0 : at + step]?.focus();
  return moves.length > 0;
}

function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || !event.key || isEcho(event) || byId("dialog").open) return;
  const upOrDown = ["ArrowUp", "ArrowDown"].includes(event.key);
  if (PRESSES.includes(event.key) || (event.key in ARROWS && event.target.matches(upOrDown ? "select, input" : "input"))) return;
  const named = [...document.querySelectorAll("[aria-keyshortcuts]")]
    .find((own) => own.getAttribute("aria-keyshortcuts").toLowerCase().split(" ").includes(event.key.toLowerCase()));
  named?.click();
  if (named || (event.key in ARROWS && chooseMove(ARROWS[event.key]))) event.preventDefault();
}

export function listen() {
  addEventListener("keydown", press, true);
  addEventListener("click", (event) => event.detail > 0 && isEcho(event), true); // a key's click has no detail
  addEventListener("pointermove", (event) => guarded && !guarded.key && !isNear(event, guarded) && (guarded = null));
}

/** `keys` says what each key does. */
export function keyList(keys) {
  const all = Object.entries({ ...keys, S: "scores", R: "rules" });
  return el("ul", { class: "keys", "aria-label": "Keys" }, all.map(([key, does]) => el("li", {}, el("kbd", {}, key), ` ${does}`)));
}
