"""Users' code, named as `module:attribute`."""

import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from trickgym.support.errors import TrickgymError

_given: dict[str, type] = {}


def name_of(given: type) -> str:
    """A class as `module:name`. This process finds it by that name even if it cannot be imported, as from a notebook."""
    name = f"{given.__module__}:{given.__qualname__.replace('<locals>', 'locals')}"
    _given[name] = given
    return name


def require_trust(trusted: bool, danger: str) -> None:
    if not trusted:
        raise TrickgymError(f"{danger}; if you trust its source, pass trusted=True (--trust)")


def is_import(name: str) -> bool:
    """A single letter before the colon is a Windows drive."""
    return bool(re.fullmatch(r"[\w.]{2,}(?<!\.py):[\w.]+", name))


def find(name: str, what: str) -> Any:
    """The object that `name` stands for. The current folder is searched too, as `python -m` would."""
    if name in _given:
        return _given[name]
    folder = str(Path.cwd())
    sys.path.append(folder)
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise TrickgymError(f"cannot import the {what} {name}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
