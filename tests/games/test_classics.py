"""Hearts, Spades, Euchre and Oh Hell, through every interface that the first games have."""

import copy
import pickle
import random

import gymnasium
import pyspiel
import pytest
import torch
from fastapi.testclient import TestClient
from pettingzoo.test import api_test, seed_test

import trickgym
import trickgym.openspiel
from helpers import CLASSICS, as_params, every_classic, knowledge_at, positions, transcript
from trickgym import kit
from trickgym_app.play.position import table_for
from trickgym_app.play.rules import rules_in_markdown
from trickgym_app.web.menu import Menu
from trickgym_app.web.routes import make_app
from trickgym_training import TensorBatch

TABLES = [
    *((name, {}) for name in CLASSICS),
    ("hearts", {"can_lead_any_club": True, "can_lead_hearts_instead_of_qs": True, "jd_bonus": True}),
    ("euchre", {"allow_lone_defender": True, "stick_the_dealer": False}),
    ("oh_hell", {"players": 7, "num_suits": 3, "num_cards_per_suit": 8}),
]
every_table = pytest.mark.parametrize(("name", "options"), as_params(TABLES))


@every_classic
@pytest.mark.slow
def test_check_game(name):
    assert kit.check_game(name, games=4) is None


@every_table
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoos_own_checks(name, options):
    api_test(trickgym.make(name, max_deals=2, **options), num_cycles=100)
    seed_test(lambda: trickgym.make(name, max_deals=2, **options))


@every_table
def test_a_copy_carries_on_alike_and_a_record_replays(name, options):
    env = trickgym.make(name, max_deals=3, history=True, **options)
    for _ in positions(env, seed=1, most=9):
        pass
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert transcript(env) == transcript(copies[0]) == transcript(copies[1])
    record = trickgym.Record.from_json(env.record().to_json())
    assert record == env.record() == trickgym.replay(record).record()
    assert trickgym.replay(record).table.scores == env.table.scores


@every_table
def test_one_table_a_batch_and_a_tensor_batch_play_alike(name, options):
    options = options | {"max_deals": 2}
    env, batch = trickgym.make(name, **options), trickgym.make_batch(name, 5, 3, **options)
    tensors, agent = TensorBatch(name, 5, 3, device="cpu", **options), trickgym.load_agent("random", batch.game, 0)
    env.reset(seed=3)
    out, on_torch = batch.reset(), tensors.reset()
    while not env.table.over:
        assert (env.last()[0]["observation"] == out.observation[0]).all()
        assert all((ours == theirs.numpy()).all() for ours, theirs in zip(out, on_torch, strict=True))
        actions = agent.act_batch(out.observation, out.action_mask)
        out, on_torch, _ = batch.step(actions), tensors.step(torch.from_numpy(actions)), env.step(actions[0])
    assert out.final_scores[0].tolist() == env.table.scores


@every_classic
@pytest.mark.parametrize("max_deals", [1, 3])
def test_one_seat_is_paid_its_score(name, max_deals):
    env = gymnasium.make(f"trickgym/{name}-v0", opponents="random", reward="raw", max_deals=max_deals)
    for seed in range(40):
        (_, info), paid, is_over = env.reset(seed=seed), 0, False
        while not is_over:
            _, reward, is_over, _, info = env.step(info["action_mask"].argmax())
            paid += reward
        assert paid == info["score"]


@every_table
def test_the_rule_bot_beats_random_and_ties_with_itself(name, options):
    assert trickgym.evaluate(name, "rule", "random", deals=300, threads=1, **options).low > 0
    assert trickgym.evaluate(name, "rule", "rule", deals=20, threads=1, **options).mean == 0


@every_table
def test_worlds_look_the_same_to_their_seat_and_lose_no_card(name, options):
    for move, env in enumerate(positions(trickgym.make(name, history=True, **options), seed=5)):
        seen = env.observe(f"player_{move % env.game.players}")
        worlds = env.game.sample_worlds(seen, 4, seed=move)
        assert (worlds.observe_seats(range(4), [0] * 4) == seen["observation"]).all()
        for world in worlds.states:
            undealt = sum(1 << card for card in world["deck"][world["dealt"] : env.game.pack.bit_count()].tolist())
            placed = int(sum(world["hand"] + world["played"] + world["discards"])) + undealt
            assert placed | world["shown"] == env.game.pack


@every_table
def test_a_resampled_state_hides_what_its_seat_has_not_seen_and_keeps_the_rest(name, options):
    game, rng = pyspiel.load_game(f"trickgym_{name}", options | {"max_deals": 2}), random.Random(0)
    state, changed = game.new_initial_state(), 0
    while True:
        if state.is_terminal() or rng.random() < (0.05 if state.is_chance_node() else 0.4):
            seat = rng.randrange(state.num_players())
            twin = state.resample_from_infostate(seat, rng.random)
            assert twin.information_state_string(seat) == state.information_state_string(seat)
            assert twin.information_state_tensor(seat) == state.information_state_tensor(seat)
            assert twin.returns() == state.returns()
            one, other = (own.resample_from_infostate(seat, lambda: 0.5).history() for own in (state, twin))
            assert one == other
            changed += twin.history() != state.history()
        if state.is_terminal():
            break
        state.apply_action(rng.choice(state.legal_actions()))
    assert changed > 3
    assert twin.history() != state.history()


@every_classic
def test_openspiels_own_check(name):
    pyspiel.random_sim_test(pyspiel.load_game(f"trickgym_{name}"), num_sims=1, serialize=False, verbose=False)


@every_classic
def test_search_plays_a_match(name):
    assert trickgym.evaluate(name, "search:8", "random", deals=60, threads=1).low > 0


@every_classic
@pytest.mark.slow
def test_a_policy_with_search_plays_a_match(name):
    assert trickgym.evaluate(name, trickgym.with_search("rule", name, worlds=8), "random", deals=40, threads=1).low > 0


@pytest.mark.parametrize(
    ("name", "options"), [pytest.param(*own, marks=[pytest.mark.slow] * (own[0] == "hearts")) for own in TABLES]
)
def test_advise_sets_up_what_a_player_knows(name, options):
    for seed in range(2):
        for move, env in enumerate(positions(trickgym.make(name, **options), seed)):
            if move % 3 == seed:
                table = table_for(env.game, knowledge_at(env.table))
                assert env.game.decode(table.observe(table.turn)) == env.game.decode(env.last()[0])


@every_classic
def test_text_and_pictures(name):
    words, picture = (trickgym.make(name, render_mode=mode) for mode in ("ansi", "rgb_array"))
    for env in (words, picture):
        env.reset(seed=0)
        transcript(env)
    assert "Game over" in words.render()
    assert picture.render().std() > 10


@every_classic
def test_the_browser_plays_a_deal_and_shows_only_known_cards(name):
    seats = ["you", *["random"] * (trickgym.game(name).players - 1)]
    with TestClient(make_app(Menu([], {}), seed=5), "http://127.0.0.1:8000") as client:
        key = client.post("/api/tables", json={"game": name, "seats": seats, "adviser": "rule"}).json()["id"]
        with client.app.state.tables.use(key) as session:
            assert session.you == 0
        view = client.get(f"/api/tables/{key}").json()
        while view["waiting"] != "over":
            step, move = ("move", {"move": view["legal"][0]}) if view["waiting"] == "you" else ("advance", {})
            view = client.post(f"/api/tables/{key}/{step}", json={"version": view["version"], **move}).json()
            unseen = {session.game.action_names[card] for card in kit.cards_in(kit.unseen(session.shown, 0))}
            assert not unseen & {card for seat in view["seats"] for card in (*seat["known"], *(seat["hand"] or ()))}


@pytest.mark.parametrize(
    ("name", "heading"), [("hearts", "## Tricks"), ("euchre", "## Tricks and trumps"), ("leduc", "## Rules")]
)
def test_the_rules_have_only_the_sections_that_apply(name, heading):
    assert next(line for line in rules_in_markdown(trickgym.game(name)).splitlines() if line[:3] == "## ") == heading
