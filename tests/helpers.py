"""Chosen deals, random play, and every combination of options."""

import inspect
import itertools
import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import trickgym
from trickgym.engine.knowledge import saw
from trickgym.kit import SUIT_NAMES, cards_in, pretty, received
from trickgym_app.play.position import Knowledge

GAMES = ("okinawa", "chamberlain", "okinawa_pots")
CLASSICS = ("hearts", "spades", "euchre", "oh_hell")
ROOT = Path(__file__).parent.parent
GOLDEN = ROOT / "tests/golden"
CARDS = [rank + suit for suit in "CDHS" for rank in "23456789TJQKA"]


def combinations(name, **values):
    return [(name, dict(zip(values, chosen, strict=True))) for chosen in itertools.product(*values.values())]


def as_params(settings):
    return [pytest.param(name, options, id="-".join([name, *map(str, options.values())])) for name, options in settings]


ALL_SETTINGS = [
    *combinations("okinawa", defender_points=(0, 1), target=(40, 300)),
    *combinations(
        "chamberlain", players=(3, 4), exact_bid=(False, True), low_ace_best=(False, True), trick_points=(0, 1)
    ),
    *combinations(
        "okinawa_pots",
        players=(2, 3, 5, 8),
        pot_cap=(2, 1_000_000),
        matching=("no_tricks", "lost_tricks"),
        fold=("first_trick", "any_trick"),
        ante_every_deal=(True, False),
    ),
    *[("okinawa_pots", {"players": players, "ranks": ranks}) for players, ranks in ((2, 2), (2, 3), (3, 3), (8, 9))],
]
TABLES = [
    ("okinawa", {}),
    ("chamberlain", {}),
    ("chamberlain", {"players": 3, "low_ace_best": True, "trick_points": 1}),
    ("okinawa_pots", {}),
    ("okinawa_pots", {"players": 8, "fold": "any_trick", "matching": "lost_tricks"}),
    ("okinawa_pots", {"players": 5, "ranks": 6}),
]
every_setting = pytest.mark.parametrize(("name", "options"), as_params(ALL_SETTINGS))
every_table = pytest.mark.parametrize(("name", "options"), as_params(TABLES))
every_game = pytest.mark.parametrize("name", GAMES)
every_classic = pytest.mark.parametrize("name", CLASSICS)


def suit(letter, ranks="23456789TJQKA"):
    return " ".join(rank + letter for rank in ranks)


def round_of(hands, dealer):
    """The cards that deal `hands` (one string for each seat) from the dealer's left."""
    order = [hands[(dealer + 1 + places) % len(hands)].split() for places in range(len(hands))]
    return [card for cards in zip(*order, strict=True) for card in cards]


def fill(top, pack=CARDS):
    return top + [card for card in pack if card not in top]


class Script:
    """An environment that is driven by action names."""

    def __init__(self, name, deck=None, dealer=None, **options):
        self.env = trickgym.make(name, **{"reward": "raw", **options})
        self.env.reset(seed=0, options={"deck": deck, "dealer": dealer})
        self.names = self.env.game.action_names

    @property
    def turn(self):
        return int(self.env.agent_selection[-1])

    @property
    def legal(self):
        return [self.names[action] for action in np.flatnonzero(self.env.last()[0]["action_mask"])]

    @property
    def rewards(self):
        return list(self.env.rewards.values())

    @property
    def over(self):
        return all(self.env.terminations.values())

    def seen(self, seat=0):
        return self.env.game.decode(self.env.observe(f"player_{seat}"))

    def play(self, *moves):
        """Each argument is an action's name, or several card names."""
        for move in moves:
            for name in [move] if move in self.names else move.split():
                self.env.step(self.names.index(name))
        return self

    def finish_deal(self):
        """Everybody plays their lowest legal action."""
        deals = self.env.infos["player_0"]["deals"]
        while self.env.infos["player_0"]["deals"] == deals:
            self.play(self.legal[0])
        return self


def random_action(observation, rng):
    return int(rng.choice(np.flatnonzero(observation["action_mask"])))


def positions(env, seed, most=400):
    """Play a seeded random game, yielding before each move."""
    env.reset(seed=seed)
    rng = np.random.default_rng(seed)
    for _ in range(most):
        if any(env.terminations.values()):
            return
        yield env
        env.step(random_action(env.last()[0], rng))


def transcript(env, seed=0):
    """All that the rest of the game shows, under seeded random play."""
    rng, lines = np.random.default_rng(seed), []
    for agent in env.agent_iter():
        observation, reward, terminated, _, info = env.last()
        lines.append((agent, observation["observation"].tobytes(), observation["action_mask"].tobytes(), reward, info))
        env.step(None if terminated else random_action(observation, rng))
    return lines


def cards_named_in(answer):
    """Every card that a server's answer names, as `TD` or as `10♦`."""
    text = json.dumps(answer, ensure_ascii=False).translate(str.maketrans("♣♦♥♠", "CDHS")).replace("10", "T")
    return set(re.findall(r"\b[2-9TJQKA][CDHS]\b", text))


def known_cards(state, seat):
    known = int(state.hand[seat] | state.discards[seat] | state.gone | state.shown)
    return {name for card, name in enumerate(CARDS) if known >> card & 1}


def knowledge_at(table):
    """What the seat to move would type."""
    game, state, seat = table.game, table.state, table.turn
    moves = [
        game.action_names[action] if saw(state, seat, move) or received(state, seat) >> action & 1 else "?"
        for move, action in enumerate(state.move_action[: state.moves].tolist())
    ]
    return Knowledge(
        hand=" ".join(map(pretty, cards_in(state.hand[seat]))),
        dealer=int(state.dealer),
        moves=" ".join(moves),
        trump=pretty(cards_in(state.shown)[0])
        if state.shown
        else SUIT_NAMES[state.trump]
        if state.trump >= 0
        else None,
        seat=seat,
        scores=table.scores,
        deal=int(state.deals) + 1,
        carried={"pots": state.pots.tolist()} if game.name == "okinawa_pots" else {},
        chance=game.chance_in(state),
    )


def suits_of(voids):
    return sum(0x1FFF << 13 * suit for suit in range(4) if voids >> suit & 1)


def all_worlds(state, seat, players):
    """Every way to give the other seats their hidden cards, by brute force."""
    known = int(state.hand[seat] | state.discards[seat] | state.gone | state.shown)
    found = [((), int(state.pack) & ~known)]
    for other in (np.arange(1, players) + seat) % players:
        shown, lacks = int(state.hand[other]) & known, suits_of(int(state.voids[other]))
        size = (int(state.hand[other]) & ~known).bit_count()
        found = [
            ((*hands, shown | (hand := sum(1 << card for card in cards))), pool & ~hand)
            for hands, pool in found
            for cards in itertools.combinations(cards_in(pool & ~lacks), size)
        ]
    return {hands for hands, _ in found}


def unpack_tensors(data):
    """The arrays and the notes in the bytes of a checkpoint, a mixture or a run's state."""
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return safetensors.numpy.load(data), json.loads(header["__metadata__"]["trickgym"])


def two_ranks(script, *arguments):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--local-addr", "127.0.0.1"]
    meeting = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
    loopback = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), *sys.path]),
    }
    subprocess.run([*torchrun, *meeting, script, *arguments], check=True, env=loopback, timeout=300)


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def attributes_in(thing):
    """The names under `Attributes:` in a docstring."""
    section = (inspect.getdoc(thing) or "").partition("Attributes:\n")[2]
    return re.findall(r"^    (\w+): ", section, re.MULTILINE)


def has_own_docstring(thing):
    """A constant or an alias has only its type's, and a dataclass without one is given its signature."""
    own = inspect.unwrap(getattr(thing, "fget", None) or getattr(thing, "func", thing))  # a property, cached or not
    is_ours = (inspect.isroutine(own) or inspect.isclass(own)) and own.__module__.startswith("trickgym")
    return is_ours and bool(own.__doc__) and not own.__doc__.startswith(f"{own.__name__}(")
