// Points: a deal's result, and the score sheet.

import { corner, inColour } from "./cards.js";
import { classes, el } from "./dom.js";
import { openDialog } from "./page.js";
import { capital, number, seatName, signed } from "./words.js";

const columns = (...names) => el("thead", {}, el("tr", {}, names.map((name) => el("th", { scope: "col" }, name))));

/** On a narrow screen the result covers the table, so it repeats the last trick. */
function lastTrick(view) {
  return view.taker !== null && el("p", { class: "last-trick" }, "Last trick ", view.trick.map(({ card }) => corner(card)),
    ` to ${seatName(view, view.taker).toLowerCase()}`);
}

export function result(view) {
  const { title, rows, notes } = view.summary;
  const row = ({ seats, who, account, points, total, wins }) =>
    el("tr", { class: classes({ yours: seats.includes(view.you), wins }) },
      el("th", { scope: "row" }, wins && el("span", { role: "img", "aria-label": "Winner" }, "★ "), who),
      el("td", { class: "account" }, inColour(account.replace(/ ([×+]) /g, "\u00a0$1\u00a0"))),
      el("td", { class: "points" }, signed(points)),
      el("td", { class: "total" }, number(total)));
  const head = view.outcome ? ["Last deal", "Final total"] : ["This deal", "Total"];
  return el("section", { class: classes({ result: true, final: view.outcome, many: rows.length > 4, alone: rows[0].seats.length === 1 }) },
    el("h2", {}, title), lastTrick(view),
    el("table", {}, columns(capital(`${view.unit}s`), "", ...head), el("tbody", {}, rows.map(row))),
    el("p", { class: "notes" }, inColour(notes.join(" "))));
}

export function openSheet(view) {
  const yours = (side) => classes({ yours: view.sides[side].includes(view.you) });
  const deal = ({ points, scores, lines }, index) => el("tbody", {},
    el("tr", {}, el("th", { scope: "row" }, `Deal ${index + 1}`), points.map((own, side) => el("td", { class: yours(side) }, signed(own)))),
    el("tr", { class: "total" }, el("th", { scope: "row" }, "Total"), scores.map((own, side) => el("td", { class: yours(side) }, number(own)))),
    el("tr", {}, el("td", { class: "lines", colspan: view.sides.length + 1 },
      el("details", {}, el("summary", {}, "How it was scored"), lines.map((line) => el("p", {}, inColour(line)))))));
  const head = view.side_names.map((name, side) =>
    el("th", { scope: "col", class: yours(side) }, view.sides.length > 4 ? name.replace("Player ", "P") : name));
  openDialog("Score sheet", el("h1", {}, "Score sheet"), view.sheet.length
    ? el("table", { class: "sheet" }, el("thead", {}, el("tr", {}, el("th", {}, capital(`${view.unit}s`)), head)), view.sheet.map(deal))
    : el("p", {}, "No deal is finished yet."));
}
