"""What sets `ppo` and `mmd` apart, and their advantages over the whole table."""

import numpy as np
import pytest
import torch

from trickgym_training import load_config, train
from trickgym_training.common.ranks import Ranks
from trickgym_training.learning.advantages import table_advantages
from trickgym_training.runs.building import build


@pytest.mark.parametrize(("algo", "loose"), [("ppo", {"clip": 1.0}), ("mmd", {"step_size": 1e6})])
def test_the_defaults_of_a_small_game_hold_a_step_back(algo, loose, tmp_path):
    """Without the limit, the same seed's weights end at least a fifth as far away as training has moved them."""

    def weights(name, steps, settings):
        keys = {"steps": steps, "threads": 1, "checks": 1, "score_against": [], "progress": False, algo: settings}
        found = train("kuhn", algo=algo, out=tmp_path / name, **keys).agent.checkpoint.weights
        return np.hstack([found[key].ravel() for key in sorted(found)])

    first, held, free = weights("first", 1, {}), weights("held", 60_000, {}), weights("free", 60_000, loose)
    assert np.linalg.norm(held - free) > 0.2 * np.linalg.norm(held - first)


def learner_of(game, **keys):
    config = load_config(game, threads=1, ppo={"tables": 4, "rollout_steps": 100, "whole_table": True}, **keys)
    return build(config, Ranks(), {}, None)[0]


def test_advantages_over_the_whole_table_follow_both_sides():
    learner = learner_of("okinawa")
    batch = learner.collector.collect(learner.learner)
    to_the_end = batch.following(torch.zeros(len(batch)), unfinished=1.0)
    is_finished = batch.sum_ahead(to_the_end) == 0
    returns = batch.sum_ahead(batch.rewards)[range(len(batch)), batch.seat]
    assert is_finished.sum() > 100
    torch.testing.assert_close(table_advantages(batch, 1.0)[is_finished], (returns - batch.value)[is_finished])
    own_next = torch.where((batch.next_seat - batch.seat) % 2 == 0, batch.next_value, -batch.next_value)
    torch.testing.assert_close(table_advantages(batch, 0.0), batch.reward + own_next - batch.value)


@pytest.mark.parametrize(
    ("game", "keys"),
    [
        ("okinawa", {"reward": "raw"}),
        ("chamberlain", {}),
        ("okinawa", {"ppo.symmetric_critic": True}),
        ("okinawa", {"network": {"module": "nets:Net"}}),
    ],
)
def test_other_seats_values_are_not_used_where_they_say_nothing_of_a_seats_own(game, keys):
    learner = learner_of(game, **keys)
    batch = learner.collector.collect(learner.learner)
    assert (batch.next_seat == batch.seat)[~batch.end].all()
