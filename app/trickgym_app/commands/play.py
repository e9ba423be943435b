"""Play a game against agents in the terminal."""

import argparse
import os
from pathlib import Path

from trickgym import Game, TrickgymError
from trickgym.agents import registry
from trickgym.records.notation import show_move
from trickgym.support import files
from trickgym.support.console import printable
from trickgym.support.errors import whole_number
from trickgym_app import flags
from trickgym_app.play import coach
from trickgym_app.play.agents import FailedMoveError, best_agent, usual_adviser
from trickgym_app.play.choices import left_to_choose, legal_actions
from trickgym_app.play.history import positions
from trickgym_app.play.rules import rules_in_markdown
from trickgym_app.play.session import Session, table_game, usual_options
from trickgym_app.play.terminal import Terminal
from trickgym_app.play.words import prompt, stakes

HELP = (
    "Type a card (as, AS, 10d, A♠) or a call, which may be cut short. Enter makes a move that has no alternative.\n"
    "Other commands: hint or ?, stakes, rules, score, review, save FILE, help, quit."
)
NO_DEAL = "No deal is finished yet."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_game(parser)
    parser.add_argument("--seat", type=int, default=0, help="yours (default: 0)")
    parser.add_argument(
        "--against",
        action="append",
        metavar="AGENT",
        help=f"{flags.AGENTS}: once for all other seats, or once for each from your left (default: the strongest)",
    )
    flags.add_adviser(parser)
    parser.add_argument("--seed", type=int, help="decides the cards (default: by chance)")
    about = "keep the game's record in this new file, also after Ctrl-C; it shows all cards of the deal in progress"
    parser.add_argument("--save", metavar="FILE", help=about)


def _game(arguments: argparse.Namespace) -> Game:
    """As people play it, as far as the agents can, and but for the options that were given."""
    plain = Game(arguments.game, {})
    usual = plain.replace(**usual_options(plain, plain_rules=False))
    built_in = [registry.find(name, plain) for name in (*(arguments.against or ()), *filter(None, [arguments.agent]))]
    plain_rules = not all(found and found[0].plays(usual) for found in built_in)
    return table_game(arguments.game, usual_options(plain, plain_rules) | flags.rule_options(arguments))


def run(arguments: argparse.Namespace) -> None:
    game = _game(arguments)
    you, others = whole_number("--seat", arguments.seat, 0, game.players - 1), game.players - 1
    against = arguments.against or [best_agent(game)]
    if len(against) not in (1, others):
        raise TrickgymError(f"give --against once, or once for each of the {others} other seats")
    from_you = [None, *against * (others // len(against))]
    seats = [from_you[(seat - you) % game.players] for seat in range(game.players)]
    loading = flags.given(arguments, *flags.LOADING)
    dialogue = Dialogue(Session(game, seats, arguments.agent or usual_adviser(game), arguments.seed, loading))
    if arguments.save is not None:
        dialogue.save_as(arguments.save)
    try:
        dialogue.play()
    except FailedMoveError as error:
        dialogue.offer_to_save(error.player.name)
        raise
    finally:
        if dialogue.save():
            dialogue.terminal.say(f"The record is in {dialogue.path}")


class Dialogue:
    def __init__(self, session: Session) -> None:
        self.session, self.terminal = session, Terminal(session.game)
        self.path: Path | None = None

    def play(self) -> None:
        session, terminal = self.session, self.terminal
        terminal.say(
            ", ".join(f"player {seat}: {name}" for seat, name in enumerate(session.names)).replace("p", "P", 1)
        )
        terminal.say(f"{HELP}\n")
        while session.waiting != "over":
            told = self._take_turn() if session.waiting == "you" else session.advance()
            if told is None:
                terminal.say("You left the game.")
                return
            for line in told:
                terminal.say(f"  {line}")
            if session.waiting in ("deal", "over"):
                self.save()
                terminal.result(session.shown, session.you, session.names)
                self._teach(in_full=False)
            if session.waiting == "deal":
                session.advance()
                terminal.say(f"\nDeal {session.shown.deals + 1}. Player {session.shown.dealer} deals.")

    def _take_turn(self) -> list[str] | None:
        """Ask until the person has moved, and tell the move; or until the person has left."""
        session, terminal, legal = self.session, self.terminal, legal_actions(self.session.table)
        terminal.position(session.shown, session.you)
        terminal.say(
            prompt(session.table) + " Type them on one line." * (left_to_choose(session.game, session.shown) > 1)
        )
        terminal.say(f"Legal: {', '.join(show_move(session.table, action) for action in legal)}")
        if at_stake := list(stakes(session.table).values()):
            terminal.say(f"{at_stake[-1]} Type stakes for those of all calls.")
        while (line := terminal.ask("Your move:")) is not None and line.lower() not in ("q", "quit", "exit"):
            try:
                if (line or len(legal) == 1) and not self._obey(line):
                    return session.move(line or legal[0])
            except TrickgymError as error:
                # After its first line, the error of a failed hint shows all hands.
                terminal.say(f"{str(error).splitlines()[0]}. Type help for help.")
        return None

    def _teach(self, in_full: bool) -> None:
        """The dearest mistakes of the last finished deal, and if `in_full`, the position of each."""
        session, terminal, index = self.session, self.terminal, len(self.session.table.finished) - 1
        if index < 0 or session.you is None:
            terminal.say(NO_DEAL)
            return
        lessons = coach.lessons(session.table, index, session.you)
        terminal.say(coach.verdict(lessons))
        for lesson in lessons:
            terminal.say(f"  Move {lesson.number}: {lesson.words}. {lesson.reason}")
            if in_full:
                table = positions(session.table, index)[lesson.place]
                terminal.position(table.state, session.you)
                ranking = session.adviser.rank(session.table, lesson.number, table)
                terminal.advice(coach.Advice.of(session.adviser.name, ranking, table, lesson.made))
        if lessons and not in_full and session.waiting != "over":
            terminal.say("Type review to see those positions again.")

    def _obey(self, line: str) -> bool:
        """Carry out `line`, if it is a command."""
        session, terminal = self.session, self.terminal
        command, _, rest = line.partition(" ")
        match command.lower():
            case "hint" | "?":
                terminal.advice(session.hint())
            case "stakes":
                terminal.say("\n".join(stakes(session.table).values()) or "No call has a stake now.")
            case "review":
                self._teach(in_full=True)
            case "help":
                terminal.say(HELP)
            case "rules":
                terminal.page(rules_in_markdown(session.game))
            case "score" | "scores":
                for deal in session.table.deals:
                    terminal.result(deal, session.you, session.names)
                terminal.say("" if session.table.deals else NO_DEAL)
            case "save":
                self.save_as(rest.strip())
                terminal.say(f"Saved. {self.path} will follow the game to its end.")
            case _:
                return False
        return True

    def offer_to_save(self, failed: str) -> None:
        question = printable(f"The agent {failed} failed. To keep the game so far, name a file, or else press Enter:")
        while self.path is None and (name := self.terminal.ask(question)):
            try:
                self.save_as(name)
            except TrickgymError as error:
                self.terminal.say(f"{error}.")

    def save_as(self, name: str) -> None:
        path = files.as_path(name)
        if not name or (path != self.path and os.path.lexists(path)):
            raise TrickgymError(f"{name} already exists; choose another file" if name else "say where: save FILE")
        self.session.record().save(path)
        self.path = path

    def save(self) -> bool:
        """Whether there is a file, and it is up to date. A failure does not end the game."""
        try:
            if self.path:
                self.session.record().save(self.path)
        except TrickgymError as error:
            self.terminal.say(f"{error}. Type save FILE to keep the game elsewhere.")
            return False
        return self.path is not None
