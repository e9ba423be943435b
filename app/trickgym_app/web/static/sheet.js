// Points: a deal's result, and the score sheet.

import { inColour } from "./cards.js";
import { button, el, openDialog, openRules, showError } from "./page.js";

const seats = (side) => `Player${side.length > 1 ? "s" : ""} ${side.join(" and ")}`;
const lines = (texts) => el("ul", { class: "lines" }, texts.map((text) => el("li", {}, inColour(text))));

export function result(view) {
  const title = view.outcome ?? `Deal ${view.deal} is over`;
  return view.result.length > 0 && el("section", { class: "result" }, el("h2", {}, title), lines(view.result));
}

function openSheet(view) {
  const rows = view.sheet.map((deal, index) => el("tbody", {},
    el("tr", {}, el("th", { scope: "row" }, index + 1), deal.points.map((points, side) =>
      el("td", {}, el("b", {}, deal.scores[side]), el("small", {}, `${points < 0 ? "" : "+"}${points}`)))),
    el("tr", {}, el("td"), el("td", { colspan: view.sides.length }, lines(deal.lines)))));
  const head = view.sides.map((side) => el("th", { scope: "col" }, view.sides.length > 2 ? `P${side}` : seats(side)));
  const options = Object.entries(view.options).filter(([name]) => name !== "reward");
  openDialog(el("h1", {}, "Score sheet"),
    rows.length
      ? el("table", { class: "sheet" }, el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "Deal"), head)), rows)
      : el("p", {}, "No deal is finished yet."),
    el("p", { class: "quiet" }, options.map(([name, value]) => `${name.replaceAll("_", " ")}: ${value}`).join(", ")));
}

/** The tools that every table has. */
export const tools = (view) => [
  button("Scores", "s", () => openSheet(view)),
  button("Rules", "r", () => openRules(view.game).catch(showError)),
];
