// A position: the seats around the table, the trick between them, and the nearest hand with its moves.

import { corner, face, inColour, isCard, sorted, spoken, symbolOf, written } from "./cards.js";
import { el } from "./page.js";

const ON_EACH_SIDE = [0, 0, 1, 1, 1, 1, 2, 2]; // seats on the left, and on the right, by the number of other seats

export const percent = (chance) => `${Math.round(100 * chance)}%`;
const count = (number, thing) => `${number} ${thing}${number === 1 ? "" : "s"}`;

function plate(view, seat, near) {
  const { score, tricks, note, held, hand } = view.seats[seat];
  const ally = view.sides.some((side) => side.includes(seat) && side.includes(near));
  const cards = hand ? sorted(hand).map(corner) : Array.from({ length: held }, () => el("i", { class: "back" }));
  const marks = [seat === view.turn && "to-move", ally && "ally", note === "folded" && "out"];
  return el("section", { class: ["seat", ...marks.filter(Boolean)].join(" "), "aria-label": `Player ${seat}` },
    el("h2", {}, `Player ${seat}`, seat === view.dealer && el("abbr", { class: "dealer", title: "Dealer" }, "D")),
    el("p", { class: "who", title: view.names[seat] }, view.names[seat], ally && seat !== near && " (partner)"),
    el("p", { class: "figures" }, el("b", {}, count(tricks, "trick")), el("span", {}, `score ${score}`)),
    el("p", { class: "note" }, inColour(note)),
    seat !== near && el("div", { class: hand ? "open" : "closed", "aria-label": count(held, "card") }, cards));
}

function trick(view, near) {
  const players = view.seats.length;
  const cards = view.trick.map(({ seat, card }) => {
    const angle = (2 * Math.PI * (seat - near)) / players;
    const played = el("div", { class: seat === view.taker ? "played taker" : "played" }, face(card),
      players > 4 && el("span", { class: "by" }, seat));
    played.style.setProperty("--x", -Math.sin(angle));
    played.style.setProperty("--y", Math.cos(angle));
    return played;
  });
  const latest = view.calls.slice(-6).map(({ seat, call }) => el("li", {}, el("span", {}, `Player ${seat}`), call));
  return el("div", { class: `middle ${players > 4 ? "crowded" : ""}` },
    cards.length ? el("div", { class: "trick" }, cards) : el("ol", { class: "said", "aria-label": "Calls" }, latest),
    el("p", { class: "taken" }, view.taker !== null && `Player ${view.taker} takes it`));
}

function status(view) {
  const trump = view.trump && `Trump: ${symbolOf(view.trump)} ${view.trump}`;
  return el("ul", { class: "status" }, [...view.status, trump].filter(Boolean).map((item) => el("li", {}, inColour(item))));
}

function choice(move, label, { legal = [], ranking, play }, kind) {
  const chance = ranking?.find((entry) => entry.move === move)?.chance;
  const about = { class: kind, "data-move": move, "data-id": move, "aria-label": spoken(move) };
  return el("button", { ...about, type: "button", disabled: !legal.includes(move), onclick: () => play(move) }, label,
    chance >= 0.005 && el("span", { class: ranking[0].move === move ? "chance best" : "chance" }, percent(chance)));
}

/** Calls that differ only in their number share a row. */
function calls(moves) {
  const rows = new Map();
  for (const move of moves.legal.filter((move) => !isCard(move))) {
    const words = /\d/.test(move) && move.replace(/ ?\d+ ?/, "");
    rows.set(words, [...(rows.get(words) ?? []), move]);
  }
  return el("div", { class: "calls" }, [...rows].map(([words, row]) =>
    el("div", { class: "row" }, words && el("span", { class: "label" }, words), row.map((move) => {
      const symbol = symbolOf(move.split(" ").at(-1));
      const label = words ? move.match(/\d+/)[0] : inColour(symbol ? `${symbol} ${move.split(" ").at(-1)}` : move);
      return choice(move, label, moves, words ? "call number" : "call");
    }))));
}

/** `near` is the seat at the bottom. `moves` has its `legal` moves, a `ranking` of them, and how to `play` one. */
export function felt(view, near, moves = { legal: [] }) {
  const others = view.seats.slice(1).map((_, places) => plate(view, (near + 1 + places) % view.seats.length, near));
  const side = ON_EACH_SIDE[others.length];
  const hand = sorted(view.seats[near].hand).map((card) => choice(card, face(card), moves, "held"));
  return el("div", { class: "felt" }, status(view),
    el("div", { class: "far" }, others.slice(side, others.length - side)),
    el("div", { class: "left" }, others.slice(0, side).reverse()),
    trick(view, near),
    el("div", { class: "right" }, others.slice(others.length - side)),
    el("div", { class: "near" }, plate(view, near, near),
      el("div", { class: moves.legal.some(isCard) ? "hand choosing" : "hand" }, hand)),
    calls(moves));
}

export function opinion(agent, ranking) {
  const likely = ranking.filter(({ chance }) => chance >= 0.005).slice(0, 6);
  return el("p", { class: "opinion" }, `${agent} would play `,
    inColour(likely.map(({ move, chance }) => `${written(move)} (${percent(chance)})`).join(", ")));
}
