// The address says which screen is open, so a reload keeps it. Keys press the buttons that name them.

import { game } from "./game.js";
import { byId, el, show, showError } from "./page.js";
import { review } from "./review.js";
import { setup } from "./setup.js";

const SCREENS = new Map([["table", game], ["review", review]]);
const ARROWS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
let current = new AbortController();

function route() {
  current.abort();
  current = new AbortController();
  showError(null);
  const [name, ...details] = location.hash.slice(1).split("/");
  (SCREENS.get(name) ?? setup)(current.signal, ...details.map(encodeURIComponent)).catch((error) => {
    showError(error);
    show("", [], el("p", { class: "actions" }, el("a", { class: "button", href: "./" }, "New game")));
  });
}

function press(event) {
  const typing = event.target.matches("select, input") && (event.key in ARROWS || event.target.type !== "radio");
  if (event.ctrlKey || event.metaKey || event.altKey || typing || byId("dialog").open) return;
  const named = [...document.querySelectorAll("[data-key]:enabled")].find((own) => own.dataset.key.toLowerCase() === event.key.toLowerCase());
  const moves = [...document.querySelectorAll("[data-move]:enabled")];
  if (named) named.click();
  else if (event.key in ARROWS && moves.length) moves.at((moves.indexOf(document.activeElement) + ARROWS[event.key]) % moves.length).focus();
  else return;
  event.preventDefault();
}

addEventListener("hashchange", route);
addEventListener("keydown", press);
byId("dialog").addEventListener("click", (event) => event.target === byId("dialog") && byId("dialog").close());
route();
