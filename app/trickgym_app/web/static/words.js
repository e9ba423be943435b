// Numbers and names, as the page writes them.

const LONGEST_NAME = 34;

export const number = (value) => value.toLocaleString("en").replace("-", "−");
export const counted = (value, thing) => `${number(value)} ${thing}${Math.abs(value) === 1 ? "" : "s"}`;
export const percent = (chance) => `${Math.round(100 * chance)}%`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export function signed(value, decimals = 0) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value.toLocaleString("en", { signDisplay: "exceptZero", ...digits }).replace("-", "−");
}

export const seatName = (view, seat) => (seat === view.you ? "You" : `Player ${seat}`);

/** One seat, or a pair. */
export function sideName(view, seats) {
  const side = view.sides.findIndex((own) => own.join() === seats.join());
  return view.side_names[side] ?? seats.map((seat) => seatName(view, seat)).join(" and ");
}

/** Two runs' paths differ at their ends, short of the file's usual name. */
export function agentName(name) {
  const letters = [...name.replace(/[\\/]policy\.safetensors$/, "")];
  return letters.length > LONGEST_NAME ? `…${letters.slice(1 - LONGEST_NAME).join("")}` : letters.join("");
}
