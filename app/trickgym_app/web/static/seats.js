// The seats around the table. Each has a place of its own for its card, so that no card of a trick hides another.

import { corner, face, inColour, sorted } from "./cards.js";
import { classes, el } from "./dom.js";
import { counted, withoutEnding } from "./words.js";

const NAME_END = 7;

/** Where room is short, the first part gives way, so that both ends of the name show. */
function agent(name) {
  const letters = [...withoutEnding(name)], parts = [letters.slice(0, -NAME_END), letters.slice(-NAME_END)];
  return el("p", { class: "who", title: name }, parts.map((part) => el("span", {}, part.join(""))));
}

export function plate(view, seat, near) {
  const { total, tricks, note, held, hand, out } = view.seats[seat], isYou = seat === view.you;
  const isPartner = seat !== near && view.sides.some((side) => side.includes(seat) && side.includes(near));
  const cards = hand ? sorted(hand).map(corner) : Array.from({ length: held }, () => el("i", { class: "back" }));
  const marks = { seat: true, "to-move": seat === view.turn, ally: isPartner || seat === near, out };
  return el("section", { class: classes(marks), "aria-label": `Player ${seat}` },
    el("h2", {}, isYou ? `You (player ${seat})` : `Player ${seat}`,
      seat === view.dealer && el("abbr", { class: "dealer", title: "Dealer" }, "D")),
    isPartner && el("p", { class: "partner" }, view.you === null ? `with player ${near}` : "your partner"),
    !isYou && agent(view.names[seat]),
    el("p", { class: "figures" }, el("span", {}, counted(tricks, "trick")), el("b", {}, counted(total, view.unit))),
    el("p", { class: "note" }, inColour(note)),
    seat !== near && el("div", { class: hand ? "open" : "closed", role: hand ? "group" : "img", "aria-label": counted(held, "card") }, cards));
}

function played(view, seat) {
  const at = view.trick.findIndex((play) => play.seat === seat), takes = at >= 0 && seat === view.taker;
  return el("div", { class: classes({ played: true, taker: takes, done: view.taker !== null }) }, at >= 0 && face(view.trick[at].card),
    (takes || at === 0) && el("span", { class: "tag" }, takes ? "wins" : "led"));
}

/** The others sit clockwise from `near`, which is at the bottom. */
export function ring(view, near) {
  const players = view.seats.length, side = Math.floor((players - 1) / 2);
  const others = view.seats.slice(1).map((_, places) => (near + 1 + places) % players);
  const far = others.slice(side, others.length - side);
  const place = (seat) => el("div", { class: "place" }, plate(view, seat, near), played(view, seat));
  return el("div", { class: classes({ ring: true, crowded: side > 1, bare: !view.trick.length }) },
    el("div", { class: "left" }, others.slice(0, side).map(place)),
    el("div", { class: "far" }, far.map((seat) => plate(view, seat, near))),
    el("div", { class: "middle" }, far.length ? played(view, far[0]) : el("div"), played(view, near)),
    el("div", { class: "right" }, others.slice(others.length - side).map(place)));
}
