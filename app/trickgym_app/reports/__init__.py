"""Reports as files."""

from trickgym_app.reports.league import write_league
from trickgym_app.reports.seeds import write_seeds

__all__ = ["write_league", "write_seeds"]
