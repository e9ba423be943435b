"""Reports over seeds: their statistics, their tables and their figure."""

import csv
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
import scipy.stats
from markdown_it import MarkdownIt

import trickgym
from helpers import GOLDEN
from trickgym import Curve
from trickgym.evaluation.curves import by_method
from trickgym.evaluation.intervals import Interval
from trickgym.evaluation.measures import interval_text
from trickgym_app.cli import main
from trickgym_app.reports import write_seeds
from trickgym_app.reports.figures import curves_figure
from trickgym_app.reports.gathering import gather_curves
from trickgym_app.reports.seeds import seeds_tables

ODD_NAMES = ["[a] 5% & #1_{x}", r"*b* \input{c} $d^2$ ~", "<i>e</i> | `f` _g_ &amp;", "TD(λ)\nété"]
ODD_NAMES += ["_first", "[bold]x", "=1+1", "007", "1e5", "a--b 'c'"]


def curves(results, method="mine", **changes):
    return [
        Curve(
            **{"method": method, "game": "okinawa", "seed": seed, "steps": [0, 100], "scores": [-10, result], **changes}
        )
        for seed, result in enumerate(results)
    ]


def runs(*checks, method="mine", game="okinawa", **more):
    """A run for each dict of scores by step."""
    return [Curve(method, game, seed, [*own], [*own.values()], **more) for seed, own in enumerate(checks)]


def methods(measure="points", **results):
    ends = {name: [{100: result} for result in own] for name, own in results.items()}
    return by_method(curve for name, own in ends.items() for curve in runs(*own, method=name, measure=measure))


def standings(methods):
    return seeds_tables(methods)[0]


def reported(curves, folder):
    """What the command writes as text, by ending."""
    for place, curve in enumerate(curves):
        curve.save(folder / f"runs/{place:03}/curve.json")
    assert main(["report", str(folder / "runs"), "--out", str(folder)]) == 0
    return {ending: (folder / f"seeds.{ending}").read_text("utf-8") for ending in ("json", "csv", "tex", "md")}


ODDLY_NAMED = [curve for name in ODD_NAMES for curve in curves([1, 2], name, familiar=True)]


def test_the_mean_and_the_interquartile_mean():
    (method,) = by_method(curves([1, 2, 3, 4, 5, 6, 7, 100]))
    assert (method.mean.mean, method.interquartile_mean.mean) == (16, 4.5)
    assert 1 <= method.interquartile_mean.low < 4.5 < method.interquartile_mean.high < method.mean.high
    steps, mean, low, high = method.band()
    assert (steps[-1], mean[0], mean[-1], low[-1], high[-1]) == pytest.approx((100, -10, *method.mean))


def test_the_difference_between_methods_is_welchs():
    one, other = by_method([*curves([1, 2, 4, 9]), *curves([0, 1, 1], "other")])
    expected = scipy.stats.ttest_ind([1, 2, 4, 9], [0, 1, 1], equal_var=False).confidence_interval()
    assert one.minus(other) == pytest.approx((4 - 2 / 3, *expected))


def test_a_methods_interval_is_students():
    margin = 2.7764451 * np.std([1, 2, 4, 9, 4], ddof=1) / 5**0.5  # with four degrees of freedom
    assert by_method(curves([1, 2, 4, 9, 4]))[0].mean == pytest.approx((4, 4 - margin, 4 + margin))


def test_shares_of_wins_in_games_of_other_lengths_are_not_compared():
    short = curves([0.5, 0.6], "short", measure="wins", scores=[0, 0.5], options={"target": 100})
    with pytest.raises(trickgym.TrickgymError, match="share their options"):
        by_method([*short, *curves([0.5, 0.6], measure="wins", scores=[0, 0.5])])


@pytest.mark.parametrize(
    ("others", "message"),
    [
        (curves([1, 2], "other", game="chamberlain"), "share their game"),
        (curves([1, 2], "other", options={"defender_points": 0}), "share their options"),
        (curves([1, 2], "other", opponent="random"), "share their opponent"),
        (curves([1, 2], "other", measure="exploitability"), "share their measure"),
        (curves([1], "other"), "two runs or more"),
        (curves([1]), "a seed of its own"),
        (curves([1], seed=7, steps=[0, 500]), "equally long"),
    ],
)
def test_runs_that_cannot_be_compared(others, message):
    with pytest.raises(trickgym.TrickgymError, match=message):
        by_method([*curves([1, 2]), *others])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": [5, 5]}, "steps must rise"),
        ({"scores": [1, None]}, "finite"),
        ({"sede": 1}, "did you mean 'seed'"),
        ({"version": 9}, "version 9"),
        ({"runs": [{"sede": 1}]}, "did you mean 'seed'"),
        ({"runs": [3]}, "expected a table"),
        ({"runs": [{"seed": 0}, {"seed": 1}]}, "holds 2 curves"),
    ],
)
def test_a_broken_curve_file(tmp_path, change, message):
    curves([1])[0].save(path := tmp_path / "curve.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(trickgym.TrickgymError, match=rf"curve\.json.*{message}"):
        Curve.load(path)


def test_a_curve_whose_steps_were_saved_as_floats():
    assert curves([1], steps=[0.0, 1e6]) == curves([1], steps=[0, 1_000_000])
    with pytest.raises(trickgym.TrickgymError, match="whole number"):
        curves([1], steps=[0, 1.5])


@pytest.mark.parametrize(("measure", "wins"), [("points", 4.5), ("exploitability", 1.5)])
def test_the_probability_of_improvement_counts_a_tie_as_half(measure, wins):
    one, other = methods(measure, one=[2, 3, 5], other=[1, 3])
    assert (one.improves_on(other), other.improves_on(one)) == pytest.approx((wins / 6, 1 - wins / 6))


@pytest.mark.filterwarnings("error")
def test_seeds_that_all_score_the_same():
    one, twin, other = methods(one=[1, 1], twin=[1, 1], other=[0, 0])
    assert (one.minus(twin), one.differs_from(twin), one.improves_on(twin)) == ((0, 0, 0), False, 0.5)
    assert (one.minus(other), one.differs_from(other), one.improves_on(other)) == ((1, 1, 1), True, 1)


def test_the_notes_name_every_pair_that_the_seeds_cannot_tell_apart():
    spread = np.arange(5.0)  # two such methods differ once their means are 2.306 apart
    table = standings(methods(d=spread, b=spread + 3, a=spread + 4, c=spread + 2.3))
    assert table.notes[0].startswith("The seeds cannot tell a from b or c; nor b from c; nor c from d. ")
    assert standings(methods(a=spread, b=spread + 2.31)).notes == ["The seeds tell every two methods apart."]
    alone = standings(methods(a=spread))
    assert (alone.notes, alone.header[-1]) == ([], "IQM")


def test_the_lowest_exploitability_comes_first():
    table = standings(methods("exploitability", high=[0.3, 0.5], low=[0.1, 0.4]))
    assert [(row[0], row[-2][:6], row[-1]) for row in table.rows] == [("low", "–", "–"), ("high", "+0.150", "25%")]


def test_every_file_and_the_terminal_give_the_same_results(tmp_path, capsys):
    for curve in (*curves([1, 2, 3, 4, 5], "a"), *curves([2, 3, 4, 5, 6], "b"), *curves([-9, -8, -7, -6, -5], "c")):
        curve.save(tmp_path / f"{curve.method}/{curve.seed}/curve.json")
    assert main(["report", str(tmp_path), "--out", str(tmp_path)]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    stored, sheet, latex, markdown = (
        (tmp_path / f"seeds.{ending}").read_text(encoding="utf-8") for ending in ("json", "csv", "tex", "md")
    )
    for text in (printed, stored, latex, markdown):
        assert "The seeds cannot tell b from a." in text
    assert "a 5 100 +3.00 ± 1.96 +3.00 ± 3.51 -1.00 ± 2.31 32%" in printed
    assert "b – 68% 100% a 32% – 100% c 0% 0% –" in printed
    assert "| a | 5 | 100 | +3.00 ± 1.96 | +3.00 ± 3.51 | −1.00 ± 2.31 | 32% |" in markdown
    assert r"{a} & 5 & 100 & +3.00 $\pm$ 1.96 & +3.00 $\pm$ 3.51 & $-$1.00 $\pm$ 2.31 & 32\% \\" in latex
    report = json.loads(stored)
    assert " ".join(report) == "format version game options opponent measure methods differences notes"
    assert report["differences"][0] == pytest.approx(
        {"method": "a", "less": "b", "mean": -1, "low": -3.306, "high": 1.306}
        | {"told_apart": False, "probability_of_improvement": 0.32},
        abs=1e-3,
    )
    assert "Seed b a c" in printed and "4 +6.00 +5.00 -5.00" in printed, "the single seeds"
    assert "| 4 | +6.00 | +5.00 | −5.00 |" in markdown and r"{4} & +6.00 & +5.00 & $-$5.00 \\" in latex
    assert [own["told_apart"] for own in report["differences"]] == [False, True, True]
    rows = list(csv.DictReader(sheet.splitlines(), quoting=csv.QUOTE_NONNUMERIC))
    assert rows == [{key: own[key] for key in own.keys() - {"familiar", "results"}} for own in report["methods"]]


def test_the_pdf_has_truetype_fonts_and_a_report_is_the_same_each_time(tmp_path):
    first, again = (
        {path.suffix: path.read_bytes() for path in write_seeds(curves([1, 2]), tmp_path / name)} for name in "ab"
    )
    assert b"/FontFile2" in first[".pdf"] and b"/Type3" not in first[".pdf"]
    assert first == again


def test_a_name_is_the_same_text_in_every_format(tmp_path, capsys):
    written, names = reported(ODDLY_NAMED, tmp_path), [name.replace("\n", " ") for name in ODD_NAMES]
    assert [own["method"] for own in json.loads(written["json"])["methods"]] == ODD_NAMES
    sheet = csv.DictReader(written["csv"].splitlines(), quoting=csv.QUOTE_NONNUMERIC)
    assert [row["method"] for row in sheet] == ["'=1+1" if name == "=1+1" else name for name in names]
    tokens = MarkdownIt("js-default", {"html": True}).parse(written["md"])
    pieces = [piece for token in tokens for piece in token.children or ()]
    assert {piece.type for piece in pieces} == {"text"}
    assert [piece.content for piece in pieces if piece.content in names] == names * 2
    assert r"{[a] 5\% \& \#1\_\{x\}} & 2 &" in written["tex"] and "a-{}-b" in written["tex"]
    printed = capsys.readouterr().out
    assert all(re.search(rf"^ *{re.escape(name)} +2 +100 ", printed, re.MULTILINE) for name in names)
    labels = curves_figure(by_method(ODDLY_NAMED)).legends[0].get_texts()
    assert [own.get_text().partition(" (2")[0] for own in labels if not own.get_parse_math()] == names


@pytest.mark.filterwarnings("error")
def test_the_figure_draws_no_empty_box_for_a_character(tmp_path):
    write_seeds(named := curves([1, 2], "沖縄\U000e0100"), tmp_path)
    assert curves_figure(by_method(named)).legends[0].get_texts()[0].get_text().startswith(("沖縄", r"\u6c96\u7e04"))


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler")
def test_the_latex_tables_compile(tmp_path):
    write_seeds(ODDLY_NAMED, tmp_path)
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{seeds.tex}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, check=True)
    text = subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    for words in ("[a] 5% & #1", r"*b* \input{c} $d", "<i>e</i> |", "TD(λ)", "a--b"):
        assert words in text


def test_methods_are_compared_at_the_last_check_that_all_runs_share(tmp_path):
    short = runs(*({0: -9, 100_000: score} for score in (1, 1.1, 1.2)), method="short")
    long = runs(*({0: -9, 102_400: score, 10**7: score + 5} for score in (0.8, 1, 1.2)), method="long")
    written = reported([*long, *short], tmp_path)
    report = json.loads(written["json"])
    assert [(own["steps"], own["mean"]) for own in report["methods"]] == [(102_400, 1), (100_000, pytest.approx(1.1))]
    assert not report["differences"][0]["told_apart"]
    assert written["md"].index("| short | 3 | 100,000 |") < written["md"].index("| long | 3 | 102,400 |")
    assert re.search(r"went on: long to \+6\.00 .* at 10,000,000", written["md"])


def test_methods_that_share_only_the_untrained_check_are_not_compared(tmp_path):
    short = runs({0: -9, 100_000: 1}, {0: -9, 100_000: 1.1}, method="short")
    long = runs({0: -9, 10**6: 4, 10**7: 6}, {0: -9, 10**6: 4, 10**7: 6.1}, method="long")
    written = reported([*short, *long], tmp_path)
    assert json.loads(written["json"])["differences"] == []
    assert "not ranked" in written["md"] and "best" not in written["md"] and "apart" not in written["md"]
    assert written["md"].index("| short | 2 | 100,000 |") < written["md"].index("| long | 2 | 10,000,000 |")


@pytest.mark.parametrize(
    ("interval", "measure", "text"),
    [
        ((0.00031, 0.00027, 0.00035), "exploitability", "0.000310 ± 0.000040"),
        ((0.0004, -0.0021, 0.0029), "exploitability", "0.00040 ± 0.00250"),
        ((0.00004, 0.00004, 0.00004), "exploitability", "0.000040 ± 0"),
        ((0.3, 0.3 - 1e-16, 0.3 + 1e-16), "exploitability", "0.300 ± 0"),
        ((-0.003, -0.053, 0.047), "points", "0.00 ± 0.05"),
        ((-0.003, -0.0042, -0.0018), "points", "-0.0030 ± 0.0012"),
        ((0.2, 0.191, 0.209), "points", "+0.20 ± 0.01"),
        ((1.5, 1.25, 1.75), "points", "+1.50 ± 0.25"),
        ((0.25, 0.2498, 0.2502), "wins", "25.000% ± 0.020%"),
    ],
)
def test_small_figures_keep_their_digits(interval, measure, text):
    assert str(interval_text(Interval(*interval), measure)) == text


@pytest.mark.parametrize(
    ("checks", "means"),
    [
        ([{0: 0, 500: 8, 1000: 2}, {0: 2, 520: 4, 1040: 6}], [[0, 1], [500, 6], [1000, 4]]),
        ([{0: 0, 250: 9, 500: 8, 1000: 2}, {0: 2, 500: 4, 1000: 6}], [[0, 1], [500, 6], [1000, 4]]),
        ([{490: 9, 500: 8, 1000: 2}, {500: 4, 1000: 6}], [[500, 6], [1000, 4]]),
        ([{300: 8, 1000: 2}, {600: 4, 1000: 6}], [[1000, 4]]),
        ([{0: 8, 1000: 2}, {1000: 6}], [[1000, 4]]),
        ([{950: 8, 1000: 2}, {950: 6}], [[950, 4]]),
    ],
    ids=["nearly the same", "one more", "two near one", "others", "only a result", "ends sooner"],
)
def test_the_figure_has_every_seed_and_the_mean_of_the_checks_that_they_share(checks, means):
    for order in (checks, checks[::-1]):
        mean, *seeds = curves_figure(by_method(runs(*order))).axes[0].lines[:3]
        assert mean.get_xydata().tolist() == means
        assert [dict(own.get_xydata().tolist()) for own in seeds] == order


def test_the_title_has_the_games_options():
    short = curves([1, 2], game="okinawa_pots", options={"players": 2, "ranks": 3})
    title = curves_figure(by_method(short)).axes[0].get_title()
    assert title.startswith("okinawa_pots-v0 (players=2, ") and title.endswith("ranks=3)")
    assert curves_figure(by_method(curves([1, 2], game="kuhn"))).axes[0].get_title() == "kuhn-v0"


@pytest.mark.filterwarnings("error")
def test_an_interval_below_zero_runs_off_the_logarithmic_axis():
    (method,) = by_method(runs({0: 2, 9: 0.01}, {0: 2, 9: 0.05}, measure="exploitability"))
    (axes,) = curves_figure([method]).axes
    bottom, top = axes.get_ylim()
    assert method.mean.low < 0 and axes.get_yscale() == "log"
    assert 0.005 < bottom < 0.01 and 2 < top < 3
    assert axes.collections[-1].get_paths()[0].vertices[:, 1].min() == bottom


def test_an_exploitability_of_zero_gets_a_linear_axis():
    assert curves_figure(methods("exploitability", solved=[0, 0])).axes[0].get_yscale() == "linear"


def test_a_file_of_several_runs_is_reported_as_their_own_files_would_be(tmp_path):
    runs = [*curves([1, 2, 4]), *curves([-3, -2, 0], opponent="champion-v1")]
    for curve in curves([7, 8]):
        curve.save(tmp_path / f"other/seed-{curve.seed}/curve.json")
    for curve in runs:
        name = "curve" if curve.opponent == "rule-v0" else "curve-champion"
        curve.save(tmp_path / f"row/seed-{curve.seed}/{name}.json")
    apart = {judge: gather_curves([tmp_path], judge) for judge in (None, "rule-v0", "champion-v1")}
    shutil.rmtree(tmp_path / "row")
    (tmp_path / "row").mkdir()
    shutil.copy(GOLDEN / "curve-4.json", tmp_path / "row/curves.json")
    assert {judge: gather_curves([tmp_path], judge) for judge in apart} == apart
    assert [curve.method for curve in apart[None]] == ["mine (other)"] * 2 + ["mine (row)"] * 3
    assert gather_curves([GOLDEN / "curve-4.json"]) == runs[:3]


def test_a_bare_name_is_the_newest_version_that_the_curves_were_scored_against(tmp_path):
    for version in (0, 1):
        (curve,) = curves([version], opponent=f"champion-v{version}")
        curve.save(tmp_path / f"curve-{version}.json")
    assert gather_curves([tmp_path], "champion") == [curve]


def test_a_single_run_may_be_in_a_file_of_any_name(tmp_path):
    (curve,) = curves([1])
    curve.save(tmp_path / "curves.json")
    assert gather_curves([tmp_path]) == gather_curves([tmp_path / "curves.json"], "rule-v0") == [curve]
