// The nearest hand and the calls, as buttons.

import { face, inColour, isCard, sorted, spoken, symbolOf } from "./cards.js";
import { classes, el } from "./dom.js";

let places = { of: null, cards: [] };

/** A card that leaves the hand leaves a gap, so the others stay where they are until new cards come. */
function placesFor(view, near) {
  const { hand } = view.seats[near], of = `${location.hash.split("/")[1]} ${view.deal} ${near}`;
  if (places.of !== of || hand.some((card) => !places.cards.includes(card))) places = { of, cards: sorted(hand) };
  return places.cards;
}

function choice(move, label, { legal, choose, hinted, chosen, sent }, kind) {
  return el("button", {
    type: "button", class: classes({ [kind]: true, hinted: move === hinted, chosen: move === chosen, sent: sent?.has(move) }), "data-move": move,
    "data-id": move, "aria-label": spoken(move), disabled: !legal.includes(move), onclick: () => choose(move),
  }, label);
}

/** `moves` has the `legal` ones, how to `choose` one, and those that are `hinted`, `chosen` and `sent`. */
export function hand(view, near, moves) {
  const held = view.seats[near].hand, marks = { hand: true, choosing: moves.legal.some(isCard), out: view.seats[near].out };
  return el("div", { class: classes(marks), role: "group", "aria-label": "Hand" }, placesFor(view, near).map((card) =>
    held.includes(card) ? choice(card, face(card), moves, "held") : el("span", { class: "gap" })));
}

/** Calls that differ only in their number share a row. */
export function calls(moves) {
  const rows = [];
  for (const move of moves.legal.filter((move) => !isCard(move))) {
    const words = /\d/.test(move) && move.replace(/ ?\d+ ?/, "");
    if (rows.at(-1)?.words !== words) rows.push({ words, row: [] });
    rows.at(-1).row.push(move);
  }
  const named = (move) => {
    const suit = move.split(" ").at(-1);
    return choice(move, inColour(symbolOf(suit) ? `${symbolOf(suit)} ${suit}` : move), moves, "call");
  };
  const numbered = (move) => choice(move, move.match(/\d+/)[0], moves, "call");
  return el("div", { class: "calls" }, rows.map(({ words, row }) => words
    ? el("div", { class: "numbered" }, el("span", {}, words), el("div", { class: "row" }, row.map(numbered)))
    : el("div", { class: "row" }, row.map(named))));
}
