// Points: a deal's result, and the score sheet.

import { corner, inColour } from "./cards.js";
import { button, classes, el } from "./dom.js";
import { openDialog } from "./page.js";
import { agentsOf, capital, number, seatName, signed } from "./words.js";

const LONGEST_ROW = 30; // characters
const columns = (...names) => el("thead", {}, el("tr", {}, names.map((name) => el("th", { scope: "col" }, name))));
const agents = (view, seats) => el("small", { class: "agents" }, agentsOf(view, seats));

/** On a narrow screen the result covers the table, so it repeats the last trick. */
function lastTrick(view) {
  return view.taker !== null && el("p", { class: "last-trick" }, "Last trick ", view.trick.map(({ card }) => corner(card)),
    ` to ${seatName(view, view.taker).toLowerCase()}`);
}

export function result(view) {
  const { title, rows, notes } = view.summary;
  const row = ({ seats, who, account, points, total, wins }) =>
    el("tr", { class: classes({ yours: seats.includes(view.you), wins }) },
      el("th", { scope: "row" }, wins && el("span", { role: "img", "aria-label": "Winner" }, "★ "), who, agents(view, seats)),
      el("td", { class: "account" }, inColour(account.replace(/ ([×+]) /g, " $1\u00a0"))),
      el("td", { class: "points" }, signed(points)),
      el("td", { class: "total" }, number(total)));
  const head = view.outcome ? ["Last deal", "Final total"] : ["This deal", "Total"];
  return el("section", { class: classes({ result: true, final: view.outcome, many: rows.length > 4, alone: rows[0].seats.length === 1 }) },
    el("h2", {}, title), lastTrick(view),
    el("table", {}, columns(capital(`${view.unit}s`), "", ...head), el("tbody", {}, rows.map(row))),
    el("p", { class: "notes" }, inColour(notes.join(" "))));
}

/** Whether the figures of a row may be too long for one line on a phone. */
function isLong({ sides, sheet }) {
  const width = (side) => Math.max(2, ...sheet.flatMap(({ points, scores }) => [signed(points[side]).length, number(scores[side]).length]));
  return sides.reduce((sum, _, side) => sum + width(side), 0) > LONGEST_ROW;
}

/** `openLessons` is given if a deal's lessons can be opened. Many sides' agents are listed, for their columns are too narrow. */
export function openSheet(view, openLessons) {
  const isCrowded = view.sides.length > 4, yours = (side) => classes({ yours: view.sides[side].includes(view.you) });
  const row = (name, figures) => el("tr", { class: classes({ total: name === "Total" }) },
    el("th", { scope: "row", class: "wide" }, name), figures.map((own, side) => el("td", { class: yours(side) }, own)));
  const deal = ({ points, scores, lines }, index) => el("tbody", {},
    el("tr", {}, el("td", { class: "about", colspan: view.sides.length + 1 }, el("div", {},
      el("details", {}, el("summary", {}, `Deal ${index + 1}`), lines.map((line) => el("p", {}, inColour(line)))),
      openLessons && button("Lessons", null, () => openLessons(index + 1), { "aria-label": `Lessons of deal ${index + 1}` })))),
    row(capital(`${view.unit}s`), points.map((own) => signed(own))), row("Total", scores.map(number)));
  const head = view.side_names.map((name, side) =>
    el("th", { scope: "col", class: yours(side) }, isCrowded ? name.replace("Player ", "P") : [name, agents(view, view.sides[side])]));
  const list = isCrowded && el("ul", { class: "players" }, view.sides.map((seats, side) => el("li", {}, view.side_names[side], agents(view, seats))));
  const table = el("table", {}, el("thead", {}, el("tr", {}, el("td", { class: "wide" }), head)), view.sheet.map(deal));
  const caption = view.sheet.length ? `Each deal's ${view.unit}s, and the totals in bold. Open a deal to see how it was scored.` : "No deal is finished yet.";
  openDialog("Score sheet", el("h1", {}, "Score sheet"), el("p", { class: "quiet" }, caption), el("div", { class: classes({ sheet: true, long: isLong(view) }) }, table), list);
}
