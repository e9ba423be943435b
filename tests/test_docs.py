import re
import runpy
import shlex

import pytest

from helpers import GAMES, ROOT
from trickgym_app.cli import make_parser

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("checkpoints/*/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", [*GAMES, "kuhn", "leduc"])
def test_the_games_tables_are_current(name):
    path, page = runpy.run_path(str(ROOT / "docs/tables.py"))["updated_page"](name)
    assert path.read_text(encoding="utf-8") == page, "run python docs/tables.py"


@pytest.mark.parametrize(
    "code",
    [pytest.param(code, id=f"{page.name}-{n}") for page in PAGES for n, code in enumerate(blocks(page, "python"))],
)
def test_every_python_snippet_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@every_page
def test_every_command_has_known_flags(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if line.startswith("trickgym "):
            assert make_parser().parse_args(shlex.split(line, comments=True)[1:]).run


@every_page
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
