"""Positions, moves and rankings in the terminal, in colour."""

from rich.console import Console
from rich.highlighter import RegexHighlighter
from rich.theme import Theme

from trickgym import Game
from trickgym.engine.cards import CARDS
from trickgym.engine.state import GameState
from trickgym.records.notation import show_move
from trickgym.render.text import render_position
from trickgym.support.console import printable
from trickgym_app.play.session import Ranking

BAR = 20  # characters for a certain move
_RANK = r"(?:10|[2-9JQKA])"
_STYLES = {"red": "bold bright_red", "black": "bold", "turn": "bold yellow", "back": "blue", "mark": "bold magenta"}


class _Cards(RegexHighlighter):
    highlights = (
        rf"(?P<red>{_RANK}[♦♥]|[♦♥](?: {_RANK}\b)*)|(?P<black>{_RANK}[♣♠]|[♣♠](?: {_RANK}\b)*)",
        r"(?m)(?P<turn>^> player \d)|(?P<back>▒+)|(?P<mark>^≠ .*)",
    )


class Terminal:
    def __init__(self, game: Game) -> None:
        self.game, self._tricks_told = game, 0
        self.console = Console(markup=False, emoji=False, soft_wrap=True, highlighter=_Cards(), theme=Theme(_STYLES))

    def say(self, text: str = "") -> None:
        self.console.print(printable(text))

    def page(self, markdown: str) -> None:
        from rich.markdown import Markdown  # slow to import

        self.console.print(Markdown(markdown), soft_wrap=False)

    def ask(self, prompt: str) -> str | None:
        """A line from the user, or None at the end of input."""
        try:
            return input(f"{prompt} ").strip()
        except EOFError:
            self.say()
            return None
        except UnicodeDecodeError:
            return "\ufffd"

    def position(self, state: GameState, viewer: int | None) -> None:
        self.say(f"\n{render_position(self.game, state, viewer)}")

    def ranking(self, ranking: Ranking) -> None:
        width = max(len(show_move(self.game, action)) for action, _ in ranking)
        for action, chance in ranking:
            self.say(f"  {show_move(self.game, action):{width}} {chance:6.1%}  {'█' * round(BAR * chance)}".rstrip())

    def last_move(self, state: GameState, viewer: int | None) -> None:
        """Tell the move that led to `state`, as `viewer` saw it."""
        seat, action = int(state.move_seat[state.moves - 1]), int(state.move_action[state.moves - 1])
        name = show_move(self.game, action)
        if action < CARDS and int(state.discards[seat]) >> action & 1:
            name = f"discards {name if viewer in (None, seat) else 'a card'}"
        self.say(f"  player {seat}{' (you)' if seat == viewer else ''}: {name}")
        if (taken := int(state.tricks.sum())) > self._tricks_told:
            self.say(f"  Player {state.turn} takes the trick.")
        self._tricks_told = taken

    def result(self, state: GameState) -> None:
        """How a finished deal was scored."""
        self.say("\n".join(["", f"Deal {state.deals} is over.", *self.game.spec.text.explain(state)]))
        self.say(f"Scores: {', '.join(f'player {seat} {state.score[seat]}' for seat in range(self.game.players))}")
