"""The table in headless Chromium. Without one these are skipped, unless REQUIRE_BROWSER is set, as it is in CI."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

import trickgym
from helpers import cards_named_in, known_cards, positions
from trickgym.core.table import Table

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
DESKTOP, PHONE = {"width": 1100, "height": 800}, {"width": 360, "height": 740}
PATIENCE = 120_000  # milliseconds; a game may have to be compiled

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("REQUIRE_BROWSER"),
    reason="there is no chromium on PATH; install it to run these",
)
expect.set_options(timeout=PATIENCE)


@contextmanager
def serving(*command):
    command = [sys.executable, "-m", "trickgym_app", *command, "--port", "0", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()


@pytest.fixture(scope="module")
def address():
    with serving("serve", "--seed", "5") as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "REQUIRE_BROWSER is set, but there is no chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """It fails the test on a console error, or on a request to anywhere else."""
    page, faults = browser.new_page(viewport=DESKTOP), []
    page.set_default_timeout(PATIENCE)
    page.add_init_script("localStorage.pace ??= 'instant'")
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield page
    page.close()
    assert not faults


def sit_down(page, address, name, players=None, how="Play", adviser=""):
    page.goto(address)
    page.check(f"input[value={name}]")
    page.select_option("[name=adviser]", adviser)
    if players:
        page.select_option("[name=players]", str(players))
    page.fill("[name=max_deals]", "2")
    page.get_by_role("button", name=how, exact=True).click()


def wait_for_you(page, after=-1):
    """Wait until the table has moved on from the version `after`, and waits for the person."""
    below = page.locator(f".below[data-version]:not([data-waiting=agent], [data-version='{after}'])")
    return below.get_attribute("data-waiting"), below.get_attribute("data-version")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(
    ("name", "players", "size"), [("okinawa", None, DESKTOP), ("chamberlain", 3, PHONE), ("okinawa_pots", 8, PHONE)]
)
def test_a_deal_is_played_by_clicking_and_no_hidden_card_is_sent(page, address, name, players, size):
    responses = []
    page.on("response", lambda response: "/api/tables/" in response.url and responses.append(response))
    page.set_viewport_size(size)
    sit_down(page, address, name, players)
    waiting, version = wait_for_you(page)
    page.get_by_role("button", name="Hint").click()
    expect(page.locator(".opinion")).to_contain_text("champion-v0 would play")
    while waiting == "you":
        assert fits(page)
        page.locator("[data-move]:enabled").first.click(position={"x": 10, "y": 20})
        waiting, version = wait_for_you(page, version)
    expect(page.locator(".result")).to_be_visible()
    page.get_by_role("button", name="Scores").click()
    assert page.locator(".sheet .lines").inner_text() == page.locator(".result .lines").inner_text()
    page.keyboard.press("Escape")

    with page.expect_download() as download:
        page.get_by_text("Save record").click()
    record = trickgym.Record.load(download.value.path())
    table, known = Table(record.game), []
    for action in record.play_at(table):
        known.append(known_cards(table.state, 0))
        table.step(action)
    known.append(known_cards(table.deals[0], 0))
    answers = [(response.url, response.json()) for response in responses if not response.url.endswith("/record")]
    assert len(answers) > len(record)
    for url, answer in answers:
        assert cards_named_in(answer) <= known[int(answer.get("version", url.rpartition("=")[2]))]


def test_the_keyboard_a_reload_and_the_rules(page, address):
    sit_down(page, address, "okinawa_pots")
    _, version = wait_for_you(page)
    second = page.locator("[data-move]:enabled").nth(1).get_attribute("data-move")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    wait_for_you(page, version)
    expect(page.locator(f"[data-move='{second}']")).to_have_count(0)
    before = page.locator(".felt").inner_html()
    page.reload()
    assert page.locator(".felt").inner_html() == before
    page.keyboard.press("r")
    expect(page.locator("dialog")).to_contain_text("Rulings")


def test_a_game_goes_on_after_a_failed_request(browser, address):
    page = browser.new_page()
    page.route("**/advance", lambda route: route.abort(), times=1)
    sit_down(page, address, "okinawa_pots", how="Watch")
    expect(page.locator("#error")).to_contain_text("does not answer")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".below[data-version]:not([data-version='0'])")).to_be_visible()
    page.close()


def test_watching_shows_all_hands_and_plays_to_the_end(page, address):
    page.add_init_script("localStorage.pace = 'slow'")
    sit_down(page, address, "chamberlain", how="Watch", adviser="rule")
    page.get_by_role("button", name="Pause").click()
    assert (page.locator(".corner").count(), page.locator(".held").count()) == (39, 13)
    page.select_option("[data-id=pace]", "instant")
    page.get_by_role("button", name="Go on").click()
    expect(page.locator(".result")).to_contain_text("Game over")
    page.get_by_role("button", name="Replay").click()
    expect(page.locator(".verdict")).to_contain_text("Move 57:")
    expect(page.locator(".opinion")).to_contain_text("rule-v0 would play")


def test_a_replay_marks_the_differences(page, tmp_path):
    *_, env = positions(trickgym.make("okinawa"), 0, most=30)
    env.record().save(tmp_path / "game.json")
    seen = trickgym.imitation_arrays(env.record())
    advice = trickgym.load_agent("rule", "okinawa").act_batch(seen.observation, seen.action_mask)
    different = [move + 1 for move in range(len(advice)) if advice[move] != seen.action[move]]
    with serving("replay", str(tmp_path / "game.json"), "--browser", "--agent", "rule") as address:
        page.goto(address)
        expect(page.locator(".moves .differs")).to_have_count(len(different))
        page.keyboard.press("ArrowRight")
        expect(page.locator(".verdict")).to_contain_text("Move 2:")
        page.keyboard.press("d")
        expect(page.locator(".verdict.differs")).to_contain_text(f"Move {min(n for n in different if n > 2)}:")
