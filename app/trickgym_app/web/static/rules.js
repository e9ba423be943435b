// The rules, as they hold at one table.

import { button, el } from "./dom.js";
import { openDialog, showError } from "./page.js";

export const optionsQuery = (options) => new URLSearchParams({ options: JSON.stringify(options) });

/** `table` gives the `game` and its `options` when the button is pressed. `more` follows the rules. */
export function rulesButton(ask, table, more) {
  async function open() {
    const { game, options } = table(), rules = el("article");
    const { html } = await ask("Fetching the rules", `games/${game}/rules?${optionsQuery(options)}`);
    rules.innerHTML = html; // the game's own page, with any HTML in it escaped
    openDialog("Rules", rules, more);
  }
  return button("Rules", "r", () => open().catch(showError));
}
