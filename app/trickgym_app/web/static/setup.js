// The first screen: the game, its options and who sits where.

import { ask, button, el, openReview, openRules, show, showError } from "./page.js";

const YOU = "you";

function select(id, choices, chosen, onchange) {
  const options = choices.map(({ key, label }) => el("option", { value: key, selected: key === chosen }, label));
  return el("select", { "data-id": id, name: id, onchange: (event) => onchange(event.target.value) }, options);
}

function optionField(option, value, change) {
  const [low, high] = option.span;
  const numbers = high - low < 10 ? Array.from({ length: high - low + 1 }, (_, step) => low + step) : [];
  const listed = (option.words.length ? option.words : numbers).map((key) => ({ key, label: `${key}`.replace("_", " ") }));
  const typed = (text) => change(option.words.length ? text : Number(text));
  const about = { "data-id": option.name, name: option.name };
  let field = el("input", { ...about, type: "number", min: low, max: high, value, required: true, oninput: (event) => typed(event.target.value) });
  if (typeof value === "boolean") field = el("input", { ...about, type: "checkbox", checked: value, onchange: (event) => change(event.target.checked) });
  else if (listed.length) field = select(option.name, listed, value, typed);
  return el("label", {}, el("span", {}, option.meaning), field);
}

export async function setup(signal) {
  const games = await ask("games");
  let game, options, seats, adviser;

  function choose(chosen) {
    game = chosen;
    options = Object.fromEntries(game.options.map((option) => [option.name, option.default]));
    [seats, adviser] = [[YOU], ""];
    draw();
  }

  const seated = () => Array.from({ length: options.players ?? game.players }, (_, seat) => seats[seat] ?? "");
  const agents = () => [{ key: "", label: "the strongest agent" }, ...game.agents];

  function seat(place, key) {
    seats = seated().map((own, other) => (other === place ? key : key === YOU && own === YOU ? "" : own));
    draw();
  }

  async function start(keys) {
    if (!document.querySelector("main form").reportValidity()) return;
    showError(null);
    draw(true);
    const table = { game: game.name, options, seats: keys.map((key) => key || null), adviser: adviser || null };
    const sitDown = ({ id }) => {
      sessionStorage[`tables/${id}`] = adviser; // who will comment on its replay
      location.hash = `table/${id}`;
    };
    await ask("tables", table).then(sitDown, (error) => (showError(error), draw()));
  }

  function draw(dealing = false) {
    if (signal.aborted) return;
    const radio = (own) => el("label", {},
      el("input", { type: "radio", name: "game", value: own.name, "data-id": own.name, checked: own === game, onchange: () => choose(own) }),
      own.title);
    const change = (name) => (value) => {
      options[name] = value;
      if (name === "players") draw();
    };
    const onsubmit = (event) => (event.preventDefault(), start(seated()));
    const upload = (event) => event.target.files[0] && openReview(event.target.files[0], adviser).catch(showError);
    show("", [button("Rules", "r", () => openRules(game.name).catch(showError))], el("form", { class: "setup", onsubmit },
      el("fieldset", { class: "games" }, el("legend", {}, "Game"), games.map(radio)),
      el("fieldset", {}, el("legend", {}, "Options"),
        game.options.map((option) => optionField(option, options[option.name], change(option.name)))),
      el("fieldset", {}, el("legend", {}, game.partnerships ? "Seats: 0 and 2 against 1 and 3" : "Seats"),
        seated().map((key, place) => el("label", {}, el("span", {}, `Player ${place}`),
          select(`seat-${place}`, [{ key: YOU, label: YOU }, ...agents()], key, (chosen) => seat(place, chosen)))),
        el("label", {}, el("span", {}, "Hints from"), select("adviser", agents(), adviser, (key) => (adviser = key)))),
      el("div", { class: "actions" },
        el("button", { class: "main", disabled: dealing }, "Play"),
        button("Watch", null, () => start(seated().map((key) => (key === YOU ? "" : key))), { disabled: dealing }),
        el("label", { class: "upload" }, "Replay a record", el("input", { type: "file", class: "unseen", accept: ".json", onchange: upload }))),
      dealing && el("p", { class: "quiet", role: "status" }, "Dealing. The first time, a game is compiled, which may take half a minute.")));
  }

  choose(games[0]);
}
