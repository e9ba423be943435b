"""An agent that can remember is never shown the hands of two seats."""

import threading

import gymnasium
import numpy as np
import pytest
import torch

import trickgym
from trickgym.agents.copies import copy_of
from trickgym.games.chamberlain.rules import TRICKS

GAME = trickgym.game("okinawa", max_deals=1)
HAND = GAME.layout.positions("hand").ravel()


def counter(most):
    """An object that remembers every card that it was shown as its own, and tells `most` how many there are."""

    class Counter:
        def __init__(self):
            self.cards, self.lock = np.zeros(52, bool), threading.Lock()

        def act(self, observation):
            with self.lock:
                self.cards |= observation["observation"][HAND] == 1
            most.append(self.cards.sum())
            return observation["action_mask"].argmax()

    return Counter()


def run(env):
    _, info = env.reset(seed=0)
    for _ in range(40):
        _, _, done, _, info = env.step(info["action_mask"].argmax(axis=-1))
        if not isinstance(env, gymnasium.vector.VectorEnv) and done:
            _, info = env.reset()


@pytest.mark.parametrize(
    "seat",
    [
        lambda agent: trickgym.evaluate(GAME, agent, agent, deals=4),
        lambda agent: trickgym.evaluate(GAME, "rule", [agent, agent], partner=agent, deals=4),
        lambda agent: run(gymnasium.make("trickgym/okinawa-v0", opponents=agent, partner=agent, max_deals=1)),
        lambda agent: run(gymnasium.make_vec("trickgym/okinawa-v0", 3, opponents=agent, max_deals=1)),
    ],
)
def test_an_object_is_copied_for_each_seat_of_each_game(seat):
    seat(agent := counter(most := []))
    assert max(most) == 13
    assert not agent.cards.any()


@pytest.mark.parametrize("as_factory", [False, True])
def test_an_agent_with_act_batch_has_an_instance_for_each_seat(as_factory):
    most, own = [], trickgym.game("chamberlain").layout.positions("hand").ravel()

    class Batched:
        hands = frozenset()

        def act(self, observation):
            raise NotImplementedError

        def act_batch(self, observations, masks):
            self.hands |= {hand.tobytes() for hand in observations[:, own] if hand.sum() == TRICKS}
            most.append(len(self.hands))
            return masks.argmax(axis=1)

    agent = Batched if as_factory else Batched()
    trickgym.evaluate("chamberlain", agent, agent, deals=3)
    assert max(most) == 3  # one hand of each deal, however the table is turned


def test_copies_do_not_repeat_one_anothers_random_numbers():
    draws = []

    class Dice:
        def __init__(self):
            self.rng = np.random.default_rng(0)

        def act(self, observation):
            draws.append(self.rng.random())
            return observation["action_mask"].argmax()

    trickgym.evaluate(GAME, Dice(), deals=2)
    assert len(set(draws)) == len(draws) > 100


def test_a_change_to_the_object_holds_from_the_next_game():
    class Bidder:
        def act(self, observation):
            return observation["action_mask"].nonzero()[0][self.place]

    env, seen = gymnasium.make("trickgym/okinawa-v0", opponents=(agent := Bidder()), seat=0), []
    for agent.place in (0, -1):
        seen.append(env.reset(seed=0, options={"dealer": 0})[0])
    assert (seen[0] != seen[1]).any()


def test_weights_are_shared_and_a_modules_memory_is_not():
    model = torch.nn.Sequential(torch.nn.Linear(4, 4))
    model.hidden, model.table = torch.zeros(4), dict.fromkeys(range(1_000))
    model.matrix = np.zeros((500, 500))
    twin = copy_of(model, "model")
    twin.hidden += 1
    assert not model.hidden.any()
    assert twin[0].weight is model[0].weight
    assert twin.table is model.table
    assert np.shares_memory(twin.matrix, model.matrix)


def test_memory_in_a_shared_array_is_refused():
    agent = counter([])
    agent.cards = np.zeros((10_000, 52), bool)
    with pytest.raises(trickgym.AgentError, match="share its large arrays"):
        trickgym.evaluate(GAME, agent, deals=2)


def test_an_object_that_cannot_be_copied_is_refused():
    class Engine:
        def act(self, observation):
            return observation["action_mask"].argmax()

        def __reduce_ex__(self, protocol):
            raise TypeError("a native object")

    with pytest.raises(trickgym.TrickgymError, match="Engine cannot be copied for each seat; give a function"):
        trickgym.evaluate(GAME, Engine(), deals=2)
    assert trickgym.evaluate(GAME, Engine, deals=2).shuffles == 2
