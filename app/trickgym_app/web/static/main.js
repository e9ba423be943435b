// The address says which screen is open, so a reload keeps it. Leaving a screen cancels all that it has asked for.

import { button, byId, el } from "./dom.js";
import { game } from "./game.js";
import { listen } from "./input.js";
import { clearPage, show, showDeadEnd } from "./page.js";
import { review } from "./review.js";
import { setup } from "./setup.js";
import { capital } from "./words.js";

const SCREENS = new Map([["table", game], ["review", review]]);
let current = new AbortController();

function route() {
  current.abort();
  const { signal } = (current = new AbortController());
  const [path, query] = location.hash.slice(1).split("?"), [name, ...details] = path.split("/");
  clearPage();
  show("", "", [], el("p", { class: "dead-end" }, "Opening…"));
  (SCREENS.get(name) ?? setup)(signal, details.map(encodeURIComponent), new URLSearchParams(query)).catch((error) => {
    if (!signal.aborted) showDeadEnd("This page cannot be opened", capital(error.message), button("Try again", null, route));
  });
}

addEventListener("hashchange", route);
byId("dialog").addEventListener("click", (event) => event.target === byId("dialog") && byId("dialog").close());
listen();
route();
