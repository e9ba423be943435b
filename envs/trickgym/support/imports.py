"""Users' code, named as `module:attribute`."""

import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from trickgym.support.errors import TrickgymError


def is_import(name: str) -> bool:
    """A single letter before the colon is a Windows drive."""
    return bool(re.fullmatch(r"[\w.]{2,}(?<!\.py):[\w.]+", name))


def find(name: str, what: str) -> Any:
    """The object that `name` stands for. The current folder is searched too, as `python -m` would."""
    folder = str(Path.cwd())
    sys.path.append(folder)
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise TrickgymError(f"cannot import the {what} {name}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
