"""The table in headless Chromium, and its main path and its layout in Firefox.

Without the browsers these are skipped, unless REQUIRE_BROWSER is set, as it is in CI.
"""

import re
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import scenes
import trickgym
from browsing import DESKTOP, PHONE, hidden, installed, make, play_until, press, serving, sit_down, version, your_turn
from firefox import ENTER, firefox
from helpers import ROOT, Script, cards_named_in, fill, known_cards, positions, round_of, suit
from trickgym.core.table import Table
from trickgym_app.web.menu import own_key

PATIENCE = 180_000  # milliseconds; a game may have to be compiled
LAYOUT = (ROOT / "tests/layout.js").read_text(encoding="utf-8").partition("\n\n")[2]
# Two phones, one on its side, a laptop at 200% zoom, and two at 100%.
SIZES = [(320, 568), (375, 553), (844, 340), (683, 325), (1024, 600), (1366, 650)]
RUNS = [f"{'a-long-folder/' * 2}<i>{run}/{'a-long-folder/' * 2}policy.safetensors" for run in ("first", "second")]
BROKEN, COUNTING = "stubs:Broken", "stubs:Counting"

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    path = installed("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture(scope="module")
def address(browser, tmp_path_factory):
    runs = [tmp_path_factory.mktemp("runs") / run for run in RUNS]
    for run in runs:
        run.parent.mkdir(parents=True)
        shutil.copy(ROOT / "checkpoints/champion-v0/okinawa_pots.safetensors", run)
    with serving(
        "serve", "--seed", "5", *(f"--agent={own}" for own in (BROKEN, COUNTING, *runs)), warms_up=False
    ) as address:
        yield address


@pytest.fixture
def page(browser):
    """It fails the test on an error in a script, or on a request to anywhere else."""
    context, faults = browser.new_context(viewport=DESKTOP, has_touch=True, reduced_motion="reduce"), []
    context.set_default_timeout(PATIENCE)
    context.add_init_script("if (location.host) localStorage.pace ??= 'instant'")
    context.on("console", lambda message: "Failed to load resource" in message.text or faults.append(message.text))
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda request: "http://127.0.0.1:" in request.url or faults.append(request.url))
    yield context.new_page()
    context.close()
    assert not faults


@pytest.fixture(scope="module")
def fox(tmp_path_factory):
    with firefox(installed("firefox-esr"), tmp_path_factory.mktemp("profile"), PATIENCE) as page:
        yield page


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """Thirty random moves of Okinawa."""
    *_, env = positions(trickgym.make("okinawa"), 0, most=30)
    env.record().save(path := tmp_path_factory.mktemp("record") / "game.json")
    return path


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def minus(number):
    return str(number).replace("-", "−")


def open_replay(page, address, script, place):
    review = page.request.post(f"{address}api/reviews?agent=rule", data=script.env.record().to_json()).json()["id"]
    page.goto(f"{address}#review/{review}/1/{place}")


@pytest.mark.parametrize(
    ("name", "players", "size", "drawn"),
    [
        ("okinawa", 4, PHONE, ".goal"),
        pytest.param("chamberlain", 4, PHONE, ".prices", marks=pytest.mark.slow),
        ("okinawa_pots", 8, PHONE, ".pile"),
        pytest.param("okinawa_pots", 8, DESKTOP, ".pile", marks=pytest.mark.slow),
    ],
)
def test_a_game_is_played_in_view_and_no_hidden_card_is_sent(page, address, name, players, size, drawn):
    responses = []
    page.on("response", lambda response: response.url.endswith(("/move", "/advance")) and responses.append(response))
    page.set_viewport_size(size)
    sit_down(page, address, name, max_deals=1, **({} if name == "okinawa" else {"players": players}))
    waiting = your_turn(page)
    press(page, "Hint")
    expect(page.locator(".advice")).to_contain_text("how likely rule-v0 is")
    assert not hidden(page, ".advice h2")
    while waiting == "you":
        assert not hidden(page, ".prompt, .stake, [data-move], .played .card, .piece, .bar button")
        waiting = make(page)
    expect(page.locator(".lessons")).to_have_attribute("aria-busy", "false")
    assert not hidden(page, f"{drawn}, .result h2, .result tbody tr, .notes, .bar .main")

    with page.expect_download() as download:
        press(page, "Save record")
    record = trickgym.Record.load(download.value.path())
    table, known = Table(record.game), []
    for action in record.play_at(table):
        known.append(known_cards(table.state, 0))
        table.step(action)
    known.append(known_cards(table.deals[0], 0))
    assert len(responses) == len(record)
    for answer in (response.json() for response in responses):
        assert cards_named_in(answer) <= known[answer["version"]]

    totals = sorted((table.scores[side[0]] for side in record.game.sides), reverse=True)
    assert page.locator(".result .total").all_inner_texts() == [minus(total) for total in totals]
    expect(page.locator(".result")).to_contain_text(re.compile("Game over.*Final total.*its limit of 1 deal"))
    press(page, "Scores")
    assert page.locator(".sheet th.yours").inner_text().startswith("You")
    assert page.locator(".sheet .total td").all_inner_texts() == [
        minus(table.scores[side[0]]) for side in record.game.sides
    ]
    for part in (".result", "dialog"):
        named = [name for name in page.locator(f"{part} .agents").all_text_contents() if name]
        assert named == ["rule-v0"] * (2 if name == "okinawa" else players - 1)


@pytest.mark.parametrize("size", [PHONE, slow(DESKTOP)])
def test_a_fold_is_priced_and_heard_and_its_result_is_in_view(page, address, size):
    page.set_viewport_size(size)
    sit_down(page, address, "okinawa_pots", agent="random", players=8)
    your_turn(page)
    make(page, "draw")
    expect(page.locator(".prompt")).to_contain_text("Staying in without a trick costs 24 chips")
    assert page.locator(".pile b").all_inner_texts() == ["8 chips"] * 3
    make(page, "fold")
    assert not hidden(page, ".pile .owner, .result h2, .result tbody tr, .notes, .bar .main")
    expect(page.locator(".result .yours")).to_contain_text("folded; paid 3 in antes")
    heard = page.locator("#spoken").text_content()
    assert ("You: fold." in heard, heard.count("takes the trick."), "♠" in heard) == (True, 3, False)


@pytest.mark.parametrize("size", [PHONE, DESKTOP])
def test_no_card_of_an_eight_seat_trick_hides_another(page, address, size):
    script = Script("okinawa_pots", players=8).play(*["draw"] * 8)
    for _ in range(9):
        script.play(script.legal[0])
    page.set_viewport_size(size)
    open_replay(page, address, script, 16)
    expect(page.locator(".advice")).to_be_visible()
    expect(page.locator(".played .card")).to_have_count(8)
    assert not hidden(page, ".played .card, .advice h2, .verdict, .bar button")


@pytest.mark.slow
def test_a_lesson_says_why_leads_to_its_position_and_stays_on_the_sheet(page, address):
    sit_down(page, address, "okinawa")
    your_turn(page)
    make(page, "Okinawa")
    play_until(page, lambda: False)
    lesson = page.locator(".lessons button").first
    words = lesson.text_content()
    better, cost = re.match(r"(.+) was better than Okinawa, by about ([\d.]+) points", words).groups()
    assert re.search(
        rf"The chance of failing a contract is (9\d|100)% after Okinawa, and \d+% after {better.lower()}", words
    )
    expect(page.locator(".goal").first).to_contain_text(re.compile(r"Okinawa: 13\d+ taken ✗"))
    lesson.click()
    expect(page.locator(".verdict")).to_contain_text(f"you chose Okinawa. That cost about {cost} points")
    expect(page.locator(".advice h2")).to_contain_text(f"suggests {better.lower()},")
    assert words.endswith(page.locator(".advice .reason").text_content())
    page.get_by_text("To the game").click()
    expect(page.locator(".result .yours")).to_contain_text("bid Okinawa but took")

    before = version(page)
    press(page, "Next deal")
    your_turn(page, before)
    press(page, "Scores")
    press(page, "Lessons of deal 1")
    expect(page.locator("dialog .lessons button").first).to_have_text(words)
    page.locator("dialog .lessons button").first.click()
    expect(page.locator(".verdict")).to_contain_text("you chose Okinawa")


def test_a_double_tap_discards_one_card_and_the_others_stay_put(page, address):
    page.set_viewport_size(PHONE)
    table = sit_down(page, address, "okinawa_pots")
    your_turn(page)
    before, boxes = version(page), [card.bounding_box() for card in page.locator(".held").all()]
    page.touchscreen.tap(boxes[1]["x"] + 10, boxes[1]["y"] + 30)
    your_turn(page, before)
    page.touchscreen.tap(boxes[1]["x"] + 10, boxes[1]["y"] + 30)
    assert [card.bounding_box() for card in page.locator(".held").all()] == [boxes[0], boxes[2]]
    assert page.request.get(table).json()["version"] == before + 1


def test_the_second_half_of_a_double_click_plays_nothing(page, address):
    table = sit_down(page, address, "chamberlain")
    play_until(page, page.locator(".held:enabled").count)
    before = version(page)
    page.locator(".held:enabled").first.click()
    your_turn(page, before)
    before = version(page)
    # Wherever the next legal card is, bring it under the pointer.
    page.locator(".held:enabled").first.evaluate("card => card.style = 'position: fixed; inset: 0; z-index: 9'")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.request.get(table).json()["version"] == before


@pytest.mark.slow
def test_only_the_player_puts_the_focus_on_a_move(page, address):
    table = sit_down(page, address, "okinawa")
    play_until(page, lambda: page.locator(".gap").count() == 7)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator(".result")).to_be_visible()
    for key in ("Enter", "Space"):
        page.keyboard.press(key)
    assert page.request.get(table).json()["waiting"] == "deal"

    before = version(page)
    page.get_by_role("button", name="Scores").focus()
    page.keyboard.press("n")
    assert your_turn(page, before) == "you"
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_contain_text("Score sheet")


def test_a_bid_shows_its_stake_and_waits_to_be_confirmed(page, address):
    table = sit_down(page, address, "okinawa")
    your_turn(page)
    before = version(page)
    for key in ("ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator("[data-move=pass]")).to_be_focused()
    page.locator("[data-move=Okinawa]").dblclick()
    expect(page.locator(".stake")).to_contain_text("+115 if your pair takes all 13 tricks, and −115")
    page.keyboard.press("Escape")
    expect(page.locator(".stake")).to_have_count(0)
    assert page.request.get(table).json()["version"] == before


def test_the_keys_work_after_a_list_and_enter_plays_the_hint(page, address):
    table = sit_down(page, address, "okinawa_pots", pot_cap=77)
    your_turn(page)
    before = version(page)
    expect(page.locator(".table .keys")).to_contain_text("H hint")
    page.get_by_label("Pace").focus()
    page.keyboard.press("r")
    expect(page.locator("dialog")).to_contain_text("at most 77")
    page.keyboard.press("Escape")
    page.keyboard.press("h")
    expect(page.locator("#spoken")).to_contain_text("The coach suggests")
    best = page.request.get(f"{table}/hint?version={before}").json()["best"]
    expect(page.locator(f"[data-move='{best}']")).to_be_focused()
    page.keyboard.press("Enter")
    your_turn(page, before)
    expect(page.locator(f"[data-move='{best}']")).to_have_count(0)


def test_a_slow_request_is_shown_and_leaving_cancels_it(page, address):
    page.route("**/hint?*", lambda route: None)
    sit_down(page, address, "okinawa_pots")
    your_turn(page)
    press(page, "Hint")
    expect(page.locator("#waiting")).to_contain_text("The coach is thinking")
    press(page, "Scores")
    with page.expect_event("requestfailed", lambda request: "/hint" in request.url):
        page.evaluate("location.hash = ''")
    expect(page.get_by_text("Back to your game")).to_be_visible()
    assert [page.locator(part).is_visible() for part in ("dialog", "#error", "#waiting")] == [False] * 3


def test_a_game_goes_on_after_a_failed_request(page, address):
    page.route(re.compile("/advance|/version"), lambda route: route.abort())
    sit_down(page, address, "okinawa_pots", watch=True, max_deals=1)
    expect(page.locator("#waiting")).to_contain_text("does not answer")
    page.unroute_all()
    expect(page.locator(".result")).to_contain_text("Game over")
    expect(page.locator("#waiting")).to_be_empty()
    page.route("**/record", lambda route: route.fulfill(status=500))
    press(page, "Save record")
    expect(page.locator("#error")).to_contain_text("The server failed")


@pytest.mark.slow
def test_after_a_restart_the_game_and_the_replay_are_said_to_be_gone(page, record):
    replay = page.context.new_page()
    with serving("replay", str(record), "--browser", "--agent", "rule") as address:
        replay.goto(address)
        expect(replay.locator(".verdict")).to_contain_text("Move 1:")
        sit_down(page, address.partition("#")[0], "okinawa")
        your_turn(page)
    with serving("serve", port=urlsplit(address).port):
        expect(page.locator("main")).to_contain_text("This game is gone")
        page.get_by_text("New game").click()
        expect(page.locator(".setup")).to_be_visible()
        replay.reload()
        expect(replay.locator("main")).to_contain_text("This replay is gone")


def test_a_paused_game_stays_paused_and_steps_both_ways(page, address):
    page.add_init_script("if (location.host) localStorage.pace = 'slow'")
    table = sit_down(page, address, "chamberlain", watch=True)
    press(page, "Pause")
    expect(page.locator(".said")).to_contain_text("Paused")
    assert (page.locator(".open .corner").count(), page.locator(".held").count()) == (39, 13)
    page.get_by_label("Pace").select_option("instant")
    page.click("#home")
    page.go_back()
    page.reload()
    expect(page.locator(".said")).to_contain_text("Paused")
    step, seen = page.get_by_role("button", name="Step"), []
    for _ in range(6):
        seen.append((step.bounding_box(), page.locator(".ring").inner_html(), version(page)))
        step.click()
        expect(page.locator(".table")).to_have_attribute("data-version", str(seen[-1][2] + 1))
    assert all(box == seen[0][0] for box, *_ in seen)
    press(page, "Back")
    expect(page.locator(".said")).to_contain_text("1 step back")
    assert page.locator(".open .corner").count() == seen[-1][1].count('class="corner')
    assert page.request.get(table).json()["version"] == seen[-1][2] + 1


def test_a_second_tab_follows_the_game(page, address):
    sit_down(page, address, "okinawa_pots")
    your_turn(page)
    other = page.context.new_page()
    other.goto(page.url)
    your_turn(other)
    make(page, "draw")
    expect(other.locator("[data-move=fold]")).to_be_visible()
    make(other, "fold")
    expect(page.locator(".result")).to_be_visible()
    assert [tab.locator("#error").is_visible() for tab in (page, other)] == [False, False]


def test_the_first_screen_remembers_and_tells_two_runs_apart(page, address):
    page.goto(address)
    page.check("input[value=okinawa_pots]")
    own = page.locator(".group", has_text="Your own").locator(".option", has_text="<i>")
    assert [text[-len(RUNS[0]) :] for text in own.all_inner_texts()] == [run[-len(RUNS[0]) :] for run in RUNS]
    own.last.click()
    page.click("summary")
    page.select_option("[name=players]", "3")
    page.fill("[name=max_deals]", "7")
    page.reload()
    press(page, "Play")
    expect(page.locator(".who")).to_have_text([re.compile("^…<i>second…")] * 2)
    expect(page.locator("#heading")).to_contain_text("at most 7 deals")

    open_options(page, address)
    page.select_option(
        "[name=seat-1]", page.locator("[name=seat-1] option", has_text="<i>first").get_attribute("value")
    )
    page.fill("[name=max_deals]", "1")
    press(page, "Watch")
    expect(page.locator(".result .agents")).to_have_count(3)
    assert {name.split("…")[1] for name in page.locator(".result .agents").all_inner_texts()} == {
        "<i>first",
        "<i>second",
    }


def test_a_corrected_record_opens_and_the_address_holds_the_agent(page, address, record, tmp_path):
    (path := tmp_path / "mine.json").write_text("{")
    page.goto(address)
    page.set_input_files("input[type=file]", path)
    expect(page.locator("#error")).to_contain_text("mine.json")
    assert page.locator("input[type=file]").input_value() == ""
    shutil.copy(record, path)
    page.set_input_files("input[type=file]", path)
    page.get_by_label("Commenting agent").select_option("rule")
    expect(page).to_have_url(re.compile("agent=rule"))

    seen = trickgym.imitation_arrays(record)
    advice = trickgym.load_agent("rule", "okinawa").act_batch(seen.observation, seen.action_mask)
    different = [move + 1 for move in range(len(advice)) if advice[move] != seen.action[move]]
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator(".advice")).to_contain_text("how likely rule-v0 is")
    expect(other.locator(".moves .differs")).to_have_count(len(different))
    other.keyboard.press("d")
    expect(other.locator(".verdict.differs")).to_contain_text(f"Move {min(n for n in different if n > 1)}:")


@pytest.mark.parametrize("size", [PHONE, slow(DESKTOP)])
def test_next_stays_under_the_pointer_through_a_replay(page, address, record, size):
    page.set_viewport_size(size)
    review = page.request.post(f"{address}api/reviews?agent=rule", data=record.read_bytes()).json()["id"]
    page.goto(f"{address}#review/{review}")
    box = page.get_by_role("button", name="Next", exact=True).bounding_box()
    for number in range(1, 30):
        expect(page.locator(".verdict")).to_contain_text(f"Move {number}:")
        page.mouse.click(box["x"] + 5, box["y"] + 5)


def stored(page):
    return page.evaluate("localStorage.setup")


def open_options(page, address, game="okinawa_pots"):
    page.goto(address)
    page.check(f"input[value={game}]")
    page.click("summary")


def test_the_options_close_and_an_idle_first_page_stores_nothing(page, address):
    open_options(page, address)
    other = page.context.new_page()
    open_options(other, address, "chamberlain")
    other.select_option("[name=players]", "3")
    chosen = stored(other)
    page.click("summary")
    page.evaluate("async () => { for (let frame = 0; frame < 10; frame++) await new Promise(requestAnimationFrame); }")
    assert (page.locator("details").get_attribute("open"), stored(page)) == (None, chosen)
    page.check("input[value=rule]")
    page.reload()
    page.check("input[value=chamberlain]")
    expect(page.locator("[name=players]")).to_have_value("3")


def test_play_keeps_the_seats_that_were_set_by_hand(page, address):
    open_options(page, address)
    page.select_option("[name=players]", "3")
    page.select_option("[name=seat-0]", "random")
    expect(page.locator("[name=seat-1]")).to_have_value("you")
    page.check("input[value=rule]")
    expect(page.locator(".by-hand")).to_have_text("Seated by hand: random as player 0.")
    press(page, "Play")
    your_turn(page)
    assert page.request.get(page.url.replace("#table", "api/tables")).json()["names"] == ["random-v0", "you", "rule-v0"]

    open_options(page, address)
    for seat in (1, 2):
        page.select_option(f"[name=seat-{seat}]", "rule")
    press(page, "Play")
    expect(page.locator("#error")).to_contain_text("Agents hold all the seats")


@pytest.mark.slow
def test_a_page_that_outlives_its_server_starts_the_agent_that_it_shows(page):
    with serving("serve", "--agent", "search:2", "--agent", "search:3") as address:
        page.goto(address)
        page.get_by_label("search:3", exact=True).check()
    with serving("serve", "--agent=search:3", "--agent=search:4", port=urlsplit(address).port):
        page.route("**/advance", lambda route: None)
        press(page, "Watch")
        expect(page.locator(".who")).to_have_text(["search-v1:3"] * 4)


def test_an_adviser_comments_on_the_records_that_it_can_and_blocks_none(page, address, record, tmp_path):
    open_options(page, address)
    own = page.locator("[name=adviser] option", has_text="<i>first").get_attribute("value")
    page.select_option("[name=adviser]", own)
    page.set_input_files("input[type=file]", record)
    expect(page.locator("[name=agent]")).to_have_value("champion")
    expect(page.locator("#error")).to_be_hidden()

    for cap in (20, 77):
        Script("okinawa_pots", pot_cap=cap).play("draw").env.record().save(path := tmp_path / f"{cap}.json")
        page.goto(address)
        page.set_input_files("input[type=file]", path)
        expect(page.locator("[name=agent] :checked")).to_contain_text("<i>first" if cap == 20 else "champion")
    refusal = r"trained with pot_cap=20\b[^=]* not with pot_cap=77\.[^=]*trickgym serve --any-options"
    expect(page.locator("#error")).to_contain_text(re.compile(refusal))
    page.locator("#error button").click()
    page.select_option("[name=agent]", index=page.locator("[name=agent] option").count() - 1)
    expect(page.locator("#error")).to_contain_text(re.compile(refusal))
    expect(page.locator("[name=agent]")).to_have_value("champion")


@pytest.mark.parametrize(
    ("exact", "halfway", "at_last"), [(False, "7 taken ✓", "13 taken ✓"), (True, "7 taken", "13 taken ✗")]
)
def test_a_contract_shows_its_bid_and_the_tricks_taken(page, address, exact, halfway, at_last):
    """The dealer holds all the trumps."""
    script = Script("chamberlain", round_of([suit(letter) for letter in "SHDC"], 3), 3, exact_bid=exact)
    script.play(*["0 high"] * 3, "7 high").finish_deal()
    for place, taken in ((4 + 7 * 4, halfway), (4 + 13 * 4, at_last)):
        open_replay(page, address, script, place)
        expect(page.locator(".goal b")).to_have_text(taken)
        expect(page.locator(".goal h3")).to_have_text("Exact contract: 7" if exact else "Contract: 7")


def test_a_name_that_fits_its_seat_is_not_cut(page, address):
    sit_down(page, address, "okinawa_pots", agent="champion")
    your_turn(page)
    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        assert page.locator(".who").evaluate_all(
            "names => names.every((own) => own.scrollWidth <= own.clientWidth && own.offsetHeight < 20)"
        )
    expect(page.locator(".who")).to_have_text(["champion-v2"] * 3)


def test_a_fold_that_ends_the_game_says_so_and_waits_to_be_confirmed(page, address):
    sit_down(page, address, "okinawa_pots", players=2)
    your_turn(page)
    expect(page.locator(".prompt")).to_contain_text("Drawing with no discard keeps your hand")
    make(page, "draw")
    expect(page.locator(".prompt")).to_contain_text("fold, which ends the whole game")
    page.mouse.move(0, 0)
    press(page, "fold")
    expect(page.locator(".stake")).to_contain_text("the whole game ends with you at −3 chips")
    page.keyboard.press("Enter")
    expect(page.locator(".result h2")).to_contain_text("Game over")
    expect(page.locator(".result .yours .total")).to_have_text("−3")


def test_a_hint_can_be_closed(page, address):
    page.set_viewport_size(PHONE)
    sit_down(page, address, "okinawa")
    your_turn(page)
    press(page, "Hint")
    best = page.request.get(f"{page.url.replace('#table', 'api/tables')}/hint?version={version(page)}").json()
    expect(page.locator(".advice h2")).to_have_text(best["suggestion"])
    assert "too close to call" in best["suggestion"]
    press(page, "Close the hint")
    expect(page.locator(".advice")).to_have_count(0)


@pytest.mark.parametrize("is_made", [False, True])
def test_lost_requests_and_lost_answers_are_asked_for_again(page, address, is_made):
    def lose(route):
        if is_made:
            route.fetch()
        route.abort()

    table = sit_down(page, address, "okinawa_pots", max_deals=1)
    your_turn(page)
    for route in ("**/move", "**/lessons"):
        page.route(route, lose, times=1)
    make(page, "draw")
    make(page, "fold")
    expect(page.locator(".lessons")).to_have_attribute("aria-busy", "false")
    assert [line for line in page.request.get(table).json()["log"] if "You" in line] == ["You: draw.", "You: fold."]
    expect(page.locator("#error")).to_be_hidden()

    page.route("**/lessons", lambda route: route.fulfill(status=500))
    page.reload()
    expect(page.locator(".lessons")).to_contain_text("could not go through your moves")
    page.route("**/advice/*", lambda route: route.fulfill(status=500))
    press(page, "Replay")
    expect(page.locator(".panel")).to_contain_text("could not weigh the moves")


def test_a_tap_during_a_slow_request_counts_unless_the_turn_is_over(page, address):
    table, held = sit_down(page, address, "okinawa_pots"), []
    your_turn(page)
    cards = [card.get_attribute("data-move") for card in page.locator(".held").all()]
    page.route("**/move", lambda route: held.append(route), times=1)
    for move in (cards[0], cards[1], "draw", cards[2]):
        page.mouse.move(0, 0)
        page.click(f"[data-move='{move}']")
    expect(page.locator(".sent")).to_have_count(4)
    expect(page.locator("#waiting")).to_contain_text("Making your move")
    held[0].continue_()
    expect(page.locator("#error")).to_contain_text("was not made")
    hand = page.request.get(table).json()["seats"][0]["hand"]
    assert [card in hand for card in cards] == [False, False, True]


def cards_in_hand(page, selector=".held"):
    return page.locator(selector).evaluate_all("cards => cards.map((card) => card.dataset.move)")


def test_a_visitor_passes_three_cards_as_one_choice_and_sees_what_came_back(page, address):
    page.set_viewport_size(PHONE)
    page.goto(address)
    page.check("input[value=hearts]")
    press(page, "Play")
    your_turn(page)
    before, dealt = version(page), cards_in_hand(page)
    expect(page.locator(".prompt")).to_contain_text("Choose 3 cards to pass to the left")
    for place in (0, 4, 0, 8):
        page.click(f"[data-move='{dealt[place]}']", position={"x": 8, "y": 20})
    expect(page.locator("[data-id=Confirm]")).to_be_disabled()
    page.click(f"[data-move='{dealt[12]}']")
    assert (cards_in_hand(page, "[aria-pressed=true]"), version(page)) == (dealt[4::4], before)
    press(page, "Pass")
    your_turn(page, before)
    held, new = cards_in_hand(page), cards_in_hand(page, ".held:has(.new)")
    assert (len(new), {*held} - {*new}) == (3, {*dealt} - {*dealt[4::4]})
    expect(page.locator(".prompt .named")).to_have_count(3)
    assert page.locator(".log li", has_text="pass").count() == 4
    expect(page.locator("#heading")).to_contain_text("game to 100")


def test_a_hint_is_a_whole_pass_and_enter_makes_it(page, address):
    table = sit_down(page, address, "hearts", max_deals=2)
    your_turn(page)
    before = version(page)
    page.keyboard.press("h")
    expect(page.locator("[data-id=Confirm]")).to_be_focused()
    choice = page.request.get(f"{table}/hint?version={before}").json()["choice"]
    assert {*cards_in_hand(page, ".chosen")} == {*choice}
    page.keyboard.press("Enter")
    your_turn(page, before)
    assert (len(choice), {*choice} & {*cards_in_hand(page)}) == (3, set())


def test_hearts_shows_the_points_taken_and_a_shot_moon(page, address):
    script = Script("hearts", round_of([suit(letter) for letter in "CDHS"], 3), 3, pass_cards=False).finish_deal()
    open_replay(page, address, script, 44)
    expect(page.locator(".near .note")).to_have_text(re.compile("11 hearts, Q♠.?: −24"))
    open_replay(page, address, script, 52)
    expect(page.locator(".near .note")).to_have_text("shot the moon")
    expect(page.locator(".piece", has_text="The moon")).to_contain_text("Player 0")
    assert page.locator(".result .points").all_inner_texts() == ["0", "−26", "−26", "−26"]


@pytest.mark.slow
def test_euchre_shows_the_turned_card_the_left_bower_who_sits_out_and_the_tally(page, address):
    hands = ["JD AH KH AS AD", "9S TS JS QS KS", "9C TC JC QC KC", "9D TD QD KD AC"]
    deck = [*round_of(hands, 3), "9H", "TH", "JH", "QH"]
    script = Script("euchre", deck, 3, max_deals=2).play("hearts", "9D", "alone", "AH", "9S", "9H").finish_deal()
    open_replay(page, address, script, 0)
    expect(page.locator(".board [aria-label='9 of hearts']")).to_have_count(1)
    expect(page.locator(".laid")).to_contain_text("Turned up")
    assert cards_in_hand(page) == ["AS", "AH", "KH", "AD", "JD"]
    for _ in range(3):
        press(page, "Next")
    expect(page.locator(".seat.out")).to_contain_text(re.compile("Player 2.*sits out"))
    assert cards_in_hand(page) == ["AS", "JD", "AH", "KH", "AD"]
    open_replay(page, address, script, 18)
    expect(page.locator(".result .total")).to_have_text(["4", "0"])


@pytest.mark.slow
def test_spades_shows_nil_and_bags(page, address):
    script = Script("spades", round_of([suit(letter) for letter in "SHDC"], 3), 3)
    script.play("bid 2", "nil", "bid 1", "bid 3").finish_deal()
    open_replay(page, address, script, 4 + 5 * 4)
    expect(page.locator(".goal b")).to_have_text(["5 taken ✓ · 2 bags", "0 taken · 0 bags"])
    expect(page.locator("[aria-label='Player 1'] .note")).to_have_text("nil, holding")
    sit_down(page, address, "spades")
    your_turn(page)
    press(page, "bid nil")
    expect(page.locator(".stake")).to_contain_text("+100 if you take no trick")


@pytest.mark.slow
def test_oh_hell_shows_each_seats_tricks_against_its_bid(page, address):
    deck = fill([*round_of(["AS KS", "2C 3C", "2D 3D"], 2), "2S"])
    script = Script("oh_hell", deck, 2, num_tricks_fixed=2).play("bid 1", "bid 0", "bid 2").finish_deal()
    open_replay(page, address, script, 9)
    for seat, taken in enumerate(("2 of 1 trick ✗", "0 of 0 tricks ✓", "0 of 2 tricks ✗")):
        expect(page.locator(f"[aria-label='Player {seat}'] .figures span")).to_have_text(taken)


@pytest.mark.slow
def test_a_showdown_turns_the_cards_up_says_why_and_the_game_goes_on(page, address):
    page.goto(address)
    page.check("input[value=leduc]")
    press(page, "Play")
    your_turn(page)
    expect(page.locator(".who")).to_have_text("nash-v0")
    press(page, "Hint")
    expect(page.locator(".advice")).to_contain_text(re.compile("Equilibrium play mixes here: check.*how likely nash"))
    make(page, "call")
    expect(page.locator(".far .open")).to_have_count(0)
    while (waiting := make(page, "call")) == "you":
        pass
    assert (waiting, page.locator(".board .card").count(), page.locator(".board .corner").count()) == ("deal", 1, 0)
    expect(page.locator(".far .open .card")).to_have_attribute("aria-label", "queen of clubs")
    expect(page.locator(".result .yours")).to_contain_text(re.compile("^Youshowed J♦.?: a jack"))
    expect(page.locator(".notes")).to_have_text(re.compile(r"Player 1 wins \d+ chips?\. A queen beats a jack\."))
    assert "trick" not in page.locator(".table").inner_text()


def test_poker_names_the_pair_and_prices_a_fold_at_what_it_loses(page, address):
    script = Script("leduc", ["QD", "JC", "JD", "QC", "KC", "KD"], 1).play("raise", "call", "call", "raise", "call")
    open_replay(page, address, script, 4)
    expect(page.locator(".values tr", has_text="fold").locator(".worth")).to_have_text("−3.0")
    press(page, "Next")
    expect(page.locator(".notes")).to_contain_text("Player 1 wins 7 chips. A pair of jacks beats a queen. The game")
    open_replay(page, address, Script("kuhn").play("pass", "bet", "pass"), 0)
    expect(page.locator(".moves button")).to_have_text([re.compile(f"{name}$") for name in ("check", "bet", "fold")])


def test_a_lesson_says_which_discard_to_keep(page, address):
    """The person discards all three cards, of which one was worth keeping."""
    sit_down(page, address, "okinawa_pots", max_deals=1, players=2, ranks=6)
    play_until(page, lambda: False)
    expect(page.locator(".lessons button").first).to_contain_text(re.compile("^Keeping J♣.? was better, by"))


def replay_of_watched_deals(address, name, agent, deals):
    wanted = {"game": name, "options": {"max_deals": deals}, "seats": [agent] * 4, "adviser": agent}
    table = f"{address}api/tables/{scenes.ask(f'{address}api/tables', wanted)['id']}"
    view = scenes.ask(table)
    while view["waiting"] != "over":
        view = scenes.ask(f"{table}/advance", {"version": view["version"]})
    return scenes.ask(f"{table}/review", {})["id"]


def test_an_agent_with_a_memory_agrees_with_its_record_in_any_order_and_after_a_reload(page, address):
    review = replay_of_watched_deals(address, "chamberlain", own_key(COUNTING), 3)
    for visit, deal in enumerate((3, 1, 3, 2)):
        page.goto(f"{address}?{visit}#review/{review}/{deal}/55")
        expect(page.locator(".moves button")).to_have_count(56)
        assert page.locator(".moves .differs").count() == 0


def test_a_failing_opponent_is_named_and_the_unfinished_deal_can_be_saved(page, address):
    table = sit_down(page, address, "okinawa_pots", agent=own_key(BROKEN))
    expect(page.locator("#error")).to_contain_text("The agent stubs:Broken failed")
    press(page, "Close the error")
    expect(page.locator("#error")).to_be_hidden()
    with page.expect_download() as download:
        press(page, "Save game")
    assert len(trickgym.Record.load(download.value.path()).deals) == 1
    page.reload()
    press(page, "Try again")
    expect(page.locator("#error")).to_be_visible()
    press(page, "Rules")
    expect(page.locator("#error")).to_be_hidden()
    assert page.request.get(table).json()["waiting"] == "agent"


def test_a_failing_adviser_leaves_the_game_and_its_replay_open(page, address):
    table = sit_down(page, address, "okinawa_pots", adviser=own_key(BROKEN), max_deals=1)
    your_turn(page)
    press(page, "Hint")
    expect(page.locator("#error")).to_contain_text("stubs:Broken failed")
    assert page.request.get(f"{table}/record").ok
    make(page, "draw")
    expect(page.locator("#error")).to_be_hidden()
    assert page.request.get(f"{table}/record").status == 409
    make(page, "fold")
    press(page, "Replay")
    expect(page.locator(".advice")).to_contain_text("how likely champion")
    expect(page.locator("#error")).to_contain_text("stubs:Broken failed")


def test_the_defaults_replace_an_invalid_number_and_a_finished_game_can_be_returned_to(page, address):
    sit_down(page, address, "okinawa_pots", watch=True, max_deals=1)
    expect(page.locator(".result")).to_contain_text("Game over")
    open_options(page, address)
    usual = page.locator("[name=max_deals]").input_value()
    page.fill("[name=max_deals]", "-4")
    press(page, "Use the defaults")
    expect(page.locator("[name=max_deals]")).to_have_value(usual)
    page.get_by_text("Back to your last game").click()
    expect(page.locator(".result")).to_contain_text("Game over")


def test_under_eight_seats_on_a_short_phone_the_lessons_heading_is_in_view_and_leads_to_them(page, address):
    page.set_viewport_size({"width": 320, "height": 480})
    sit_down(page, address, "okinawa_pots", players=8, max_deals=1)
    play_until(page, lambda: False)
    expect(page.locator(".lessons button").first).to_be_attached()
    assert (hidden(page, ".lessons p"), bool(hidden(page, ".lessons button"))) == ([], True)
    page.click(".lessons p")
    assert not hidden(page, ".lessons button")


def test_the_main_path_in_firefox(address, fox):
    fox.goto(address)
    for choice in ("input[value=okinawa_pots]", "input[value=rule]", ".main", "option[value=instant]"):
        fox.click(choice)
    turn = ".table:not([data-waiting=agent])"
    while fox.attribute(turn, "data-waiting") == "you":
        turn = f".table:not([data-waiting=agent], [data-version='{fox.attribute(turn, 'data-version')}'])"
        fox.press("h")
        fox.wait_for_selector(".hinted:focus, [data-id=Confirm]:focus")
        fox.press(ENTER)
    assert "paid 3 in antes" in fox.text(".result .yours")
    fox.click("[data-id=Replay]")
    assert "The coach suggests" in fox.text(".replay .advice")


GAMES = {
    "okinawa": {"name": "okinawa", "agent": "rule", "max_deals": 1, "seat": 3},
    "okinawa-passing": {"name": "okinawa", "agent": "champion", "max_deals": 1, "bid": "pass"},
    "chamberlain": {"name": "chamberlain", "agent": "champion", "max_deals": 1, "exact_bid": True},
    "chamberlain-3": {"name": "chamberlain", "agent": "rule", "max_deals": 1, "players": 3},
    "pots-2": {"name": "okinawa_pots", "agent": "rule", "max_deals": 2, "players": 2},
    "pots-4": {"name": "okinawa_pots", "agent": "champion", "max_deals": 2, "matching": "lost_tricks"},
    "pots-8": {"name": "okinawa_pots", "agent": "random", "max_deals": 7, "players": 8, "pot_cap": 1_000},
    "hearts": {"name": "hearts", "agent": "rule", "jd_bonus": True},
    "spades": {"name": "spades", "agent": "rule", "max_deals": 2, "bid": "nil", "seat": 2},
    "euchre": {"name": "euchre", "agent": "random", "max_deals": 3, "bid": "alone", "seat": 2},
    "oh-hell-3": {"name": "oh_hell", "agent": "rule", "num_tricks_fixed": 17},
    "oh-hell-5": {"name": "oh_hell", "agent": "rule", "players": 5, "num_tricks_fixed": 10},
    "oh-hell-7": {"name": "oh_hell", "agent": "random", "players": 7, "num_tricks_fixed": 7},
    "kuhn": {"name": "kuhn", "agent": "rule", "bid": "bet"},
    "leduc": {"name": "leduc", "agent": "rule", "max_deals": 2, "bid": "call"},
}
ALWAYS = [("page", "first page"), ("page", "hearts"), ("fox", "chamberlain")]
EVERY_LAYOUT = [(driver, game) for driver in ("page", "fox") for game in ("first page", *GAMES)]


@pytest.mark.parametrize(("driver", "game"), [case if case in ALWAYS else slow(*case) for case in EVERY_LAYOUT])
def test_every_control_can_be_hit_and_no_number_is_clipped(request, address, driver, game):
    page, faults = request.getfixturevalue(driver), []
    screens = scenes.a_game(page, address, **GAMES[game]) if game in GAMES else scenes.first_page(page, address)
    for screen, at_once in screens:
        for width, height in SIZES:
            page.set_viewport_size(size := {"width": width, "height": height})
            found = page.evaluate(LAYOUT, {"atOnce": at_once, "size": size})
            faults += [f"{screen}, {width}×{height}: {fault}" for fault in found]
    assert not faults, "\n".join(faults)
