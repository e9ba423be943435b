"""The registry of built-in agents: the one place that knows their names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from trickgym.agents.base import BatchAgent
from trickgym.agents.baselines import RandomAgent, RuleAgent
from trickgym.agents.native import ismcts
from trickgym.agents.native.games import is_available
from trickgym.agents.search import expert
from trickgym.agents.search.pimc import DEFAULT_WORLDS, SearchAgent
from trickgym.agents.shipped import knows, load_shipped
from trickgym.core.game import Game
from trickgym.support.errors import warn

WITHDRAWN = {"search-v0": ("search-v1", "it lost a card in many of the worlds that it searched")}  # successor and cause


class Request(NamedTuple):
    """What a built-in agent is made from. `effort` is the N of `name:N`, as a number if it is one."""

    game: Game
    seed: int | None
    deterministic: bool
    any_options: bool
    effort: int | str | None = None


@dataclass(frozen=True)
class BuiltIn:
    """One version of an agent."""

    name: str
    version: int
    make: Callable[[Request], BatchAgent]
    plays: Callable[[Game], bool] = lambda game: True  # whether it is made for these rules
    takes_effort: bool = False


_agents: list[BuiltIn] = []


def register(agent: BuiltIn, first: bool = False) -> None:
    """Agents are listed strongest first."""
    _agents.insert(0 if first else len(_agents), agent)


def names(game: Game | None = None) -> list[str]:
    """The agents' bare names, strongest first. With a `game`, only those that are made for its rules."""
    return list(dict.fromkeys(agent.name for agent in _agents if game is None or agent.plays(game)))


def choices() -> list[str]:
    """What a user may type."""
    return [*names(), *dict.fromkeys(f"{agent.name}:N" for agent in _agents if agent.takes_effort)]


def find(name: str, game: Game | None = None) -> tuple[BuiltIn, int | str | None] | None:
    """The agent that `search`, `search-v1` or `search:256` names, and its effort.

    A bare name is the newest version that the `game` has, and so it means the same under all rule options.
    """
    versioned, colon, effort = successor(name).partition(":")
    found = [agent for agent in _agents if versioned in (agent.name, f"{agent.name}-v{agent.version}")]
    if not found or (colon and not found[0].takes_effort):
        return None
    number = int(effort) if re.fullmatch(r"[0-9]{1,18}", effort) else effort
    found.sort(key=lambda agent: agent.version, reverse=True)
    newest = found[0]
    if game and len(found) > 1:  # asking a version loads its checkpoint, so stop at the first that plays
        usual = Game(game.id, {})
        newest = next((agent for agent in found if agent.plays(usual)), newest)
    return newest, number if colon else None


def successor(name: str) -> str:
    """`search-v1:8` for `search-v0:8`, which is withdrawn. Any other name stays as it is."""
    versioned, colon, effort = name.partition(":")
    return f"{WITHDRAWN[versioned][0]}{colon}{effort}" if versioned in WITHDRAWN else name


def announce_successor(name: str) -> str:
    """As `successor`, and it tells the user of the change."""
    if (new := successor(name)) != name:
        cause = WITHDRAWN[name.partition(":")[0]][1]
        warn(f"{name} is withdrawn, because {cause}. {new} plays in its place, so do not compare their results")
    return new


def has_versions(name: str) -> bool:
    """Whether a bare name has a version above 0, and so has meant more than one agent."""
    return any(agent.version for agent in _agents if agent.name == name)


def versioned(name: str, game: Game) -> str:
    """`rule-v0` for `rule`, as results name it. Any other name stays as it is."""
    found = find(name, game)
    return f"{name}-v{found[0].version}" if found and name == found[0].name and not found[0].takes_effort else name


def bare(name: str) -> str:
    """`rule` for `rule-v0`. Any other name stays as it is."""
    return next((agent.name for agent in _agents if name == f"{agent.name}-v{agent.version}"), name)


def _search(wanted: Request) -> SearchAgent:
    return SearchAgent(wanted.game, wanted.seed, DEFAULT_WORLDS if wanted.effort is None else wanted.effort)


def _expert(version: int, champion: str, by_belief: tuple[str, ...]) -> BuiltIn:
    """In the games `by_belief`, the champion's belief draws the worlds, and the search is broad."""

    def make(wanted: Request) -> expert.Searcher:
        policy = load_shipped(champion, wanted.game, 0, False, wanted.any_options)
        worlds = expert.DEFAULT_WORLDS if wanted.effort is None else wanted.effort
        belief = policy if wanted.game.name in by_belief else None
        return expert.Searcher(f"expert-v{version}", policy, wanted.seed, worlds, belief, broad=belief is not None)

    return BuiltIn("expert", version, make, partial(knows, champion), takes_effort=True)


def _ismcts(wanted: Request) -> ismcts.ISMCTSAgent:
    simulations = ismcts.DEFAULT_SIMULATIONS if wanted.effort is None else wanted.effort
    return ismcts.ISMCTSAgent(wanted.game, wanted.seed, simulations)


def _shipped(name: str, version: int) -> BuiltIn:
    folder = f"{name}-v{version}"
    return BuiltIn(name, version, lambda wanted: load_shipped(folder, *wanted[:4]), partial(knows, folder))


register(_expert(1, "champion-v2", ("okinawa", "chamberlain")))  # the belief made it weaker in okinawa_pots
register(_expert(0, "champion-v1", ("hearts", "spades", "euchre", "oh_hell")))
register(_shipped("champion", 2))
register(_shipped("champion", 1))
register(_shipped("champion", 0))
register(BuiltIn("search", 1, _search, takes_effort=True))
register(_shipped("casual", 0))
register(_shipped("beginner", 0))
register(BuiltIn("rule", 0, lambda wanted: RuleAgent(wanted.game, wanted.seed)))
register(BuiltIn("ismcts", 0, _ismcts, is_available, takes_effort=True))
register(BuiltIn("random", 0, lambda wanted: RandomAgent(wanted.game, wanted.seed)))
