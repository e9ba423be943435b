// A record, move by move, with a mark where the agent would have played otherwise.

import { inColour, written } from "./cards.js";
import { felt, opinion } from "./felt.js";
import { ask, button, el, show, showError } from "./page.js";
import { result, tools } from "./sheet.js";

export async function review(signal, id, firstDeal = 1, firstPlace = 0) {
  const loaded = new Map();
  let deal, place, view;

  async function load(number) {
    if (!loaded.has(number)) loaded.set(number, await ask(`reviews/${id}/deals/${number}`));
    return loaded.get(number);
  }

  /** A place before the deal's first frame, or after its last, leads into the deal next to it. */
  async function go(number, wanted) {
    const { frames, deals } = await load(number);
    if (wanted < 0 && number > 1) return go(number - 1, (await load(number - 1)).frames.length - 1);
    if (wanted >= frames.length && number < deals) return go(number + 1, 0);
    if (signal.aborted) return;
    [deal, place, view] = [number, Math.max(0, Math.min(wanted, frames.length - 1)), loaded.get(number)];
    history.replaceState(null, "", `#review/${id}/${deal}/${place}`);
    draw();
  }

  async function nextDifference() {
    for (let number = deal; number <= view.deals; number++) {
      const found = (await load(number)).frames.findIndex((frame, at) => frame.differs && (number > deal || at > place));
      if (found >= 0) return go(number, found);
    }
    throw new Error(`${view.agent} agrees with all later moves`);
  }

  const on = (action) => (event) => (showError(null), action(event).catch(showError));

  function draw() {
    const frame = view.frames[place];
    const moves = view.frames.slice(0, -1).map(({ move, differs, number }, at) => el("button", {
      class: differs ? "differs" : null, "aria-current": at === place && "step", "data-id": `move-${number}`,
      title: `Move ${number}`, onclick: on(() => go(deal, at)),
    }, differs && "≠ ", inColour(written(move))));
    const deals = Array.from({ length: view.deals }, (_, index) => el("option", { selected: index + 1 === deal }, index + 1));
    show(`Replay: ${view.title}, deal\u00a0${deal}`, tools(view), felt({ ...view, ...frame }, 0), el("div", { class: "below" },
      result(frame),
      frame.move && el("p", { class: frame.differs ? "verdict differs" : "verdict" },
        `Move ${frame.number}: player ${frame.turn} chose `, inColour(written(frame.move))),
      frame.move && opinion(view.agent, frame.ranking),
      el("div", { class: "actions" },
        button("Back", "ArrowLeft", on(() => go(deal, place - 1))),
        button("Next", "ArrowRight", on(() => go(deal, place + 1)), { class: "main" }),
        button("Next difference", "d", on(nextDifference)),
        el("label", {}, "Deal ", el("select", { "data-id": "deal", onchange: on((event) => go(Number(event.target.value), 0)) }, deals))),
      el("div", { class: "moves" }, moves)));
  }

  await go(Number(firstDeal) || 1, Number(firstPlace) || 0);
}
