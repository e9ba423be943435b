import runpy
from pathlib import Path

from helpers import every_game

DOCS = Path(__file__).parent.parent / "docs"


@every_game
def test_the_games_tables_are_current(name):
    path, page = runpy.run_path(str(DOCS / "tables.py"))["updated_page"](name)
    assert path.read_text(encoding="utf-8") == page, "run python docs/tables.py"
