"""Reading and writing the user's files."""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from trickgym.support.errors import TrickgymError, check_version

T = TypeVar("T")
PathLike = str | os.PathLike[str]

DEEPEST_NESTING = 16  # our own files use 5 levels
KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
DEEP_KEY = re.compile(f"(?:{KEY_PART}){{{DEEPEST_NESTING}}}")  # TOML's parser is very slow to build one
PAUSES = (0.01, 0.03, 0.1, 0.3, 1.0, 2.0)  # in seconds, between attempts to replace a file


def as_path(path: PathLike) -> Path:
    """A user's path, with `~` for a home folder that exists."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own raises an error for an unknown user)


def make_folder(path: PathLike) -> Path:
    try:
        as_path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TrickgymError(f"cannot make the folder {path}: {error.strerror}") from error
    return as_path(path)


def read_bytes(path: PathLike, what: str, limit: int) -> bytes:
    """A file's contents, if there are at most `limit` bytes. `what` names the kind of file in errors."""
    try:
        with as_path(path).open("rb") as file:
            too_large = (size := os.fstat(file.fileno()).st_size) > limit
            data = (
                b"" if too_large else file.read((size or limit) + 1)
            )  # reading reserves that much; a pipe has no size
    except (OSError, ValueError) as error:
        raise TrickgymError(f"cannot read the {what} {path}: {getattr(error, 'strerror', error)}") from error
    if too_large or len(data) > limit:
        raise TrickgymError(f"{path} is too large for a {what}; the limit is {limit:,} bytes")
    return data


def read_text(path: PathLike, what: str, limit: int) -> str:
    return decode(read_bytes(path, what, limit), path, what)


def decode(data: bytes | str, path: object, what: str) -> str:
    """Text in UTF-8 or UTF-16, with its line ends and no-break spaces made plain."""
    if isinstance(data, bytes):
        try:
            data = data.decode(json.detect_encoding(data))
        except UnicodeDecodeError as error:
            raise TrickgymError(f"the {what} {path} is not text in UTF-8 (see byte {error.start})") from error
    return data.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def write(path: PathLike, data: bytes | str) -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the old one whole."""
    write_together({as_path(path): data})


def write_together(contents: Mapping[Path, bytes | str]) -> None:
    """Replace several files. All are written as drafts first, so that a full disk changes none of them."""
    for path in contents:
        if not path.name or "\0" in str(path):
            raise TrickgymError(f"cannot write {str(path)!r}: it is not a file's name")
        make_folder(path.parent)
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.part") for path in contents}
    try:
        for path, data in contents.items():
            with drafts[path].open("wb") as file:
                file.write(data.encode() if isinstance(data, str) else data)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            _replace(draft, path)
    except OSError as error:
        raise TrickgymError(f"cannot write {path}: {error.strerror}") from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while a reader holds the file open, which is seldom for long."""
    for pause in PAUSES:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


def shipped(folder: str) -> Path:
    """The project's `configs`, `checkpoints` or `docs`: inside the package in a wheel, at the top of a checkout."""
    package = Path(__file__).parent.parent
    in_wheel = package / "data" / folder
    return in_wheel if in_wheel.is_dir() else package.parent.parent / folder


def read_json(path: PathLike, kind: str, newest: int, limit: int, build: Callable[[dict[str, Any]], T]) -> T:
    return parse_json(read_bytes(path, kind, limit), path, kind, newest, build)


def _no_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(pairs)) < len(pairs):
        raise TrickgymError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return table


def check_nesting(value: object, depth: int = DEEPEST_NESTING) -> None:
    if isinstance(value, dict | list):
        if not depth:
            raise TrickgymError(f"it is nested more than {DEEPEST_NESTING} deep")
        for item in value.values() if isinstance(value, dict) else value:
            check_nesting(item, depth - 1)


def parse_json(data: bytes | str, path: object, kind: str, newest: int, build: Callable[[dict[str, Any]], T]) -> T:
    """What `build` makes of versioned JSON. Whatever is wrong with it is named."""
    text = decode(data, path, kind)
    try:
        stored = json.loads(text, object_pairs_hook=_no_twins)
        check_nesting(stored)
        if not isinstance(stored, dict):
            raise TrickgymError("it must hold a JSON object")
        check_version(stored, kind, newest)
        return build(stored)
    except KeyError as error:
        raise TrickgymError(f"cannot use the {kind} {path}: it has no {error}") from error
    except json.JSONDecodeError as error:
        raise TrickgymError(f"the {kind} {path} is not valid JSON: {error}") from error
    except RecursionError as error:
        raise TrickgymError(f"cannot use the {kind} {path}: it is nested more than {DEEPEST_NESTING} deep") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise TrickgymError(f"cannot use the {kind} {path}: {error}") from error


def write_set(folder: PathLike, stem: str, contents: Mapping[str, bytes | str]) -> list[Path]:
    """Write `stem.ENDING` into `folder` for each ending of `contents`."""
    paths = [as_path(folder) / (f"{stem}.{ending}") for ending in contents]
    write_together(dict(zip(paths, contents.values(), strict=True)))
    return paths
