"""Reading and writing the user's files."""

import codecs
import os
from pathlib import Path

from trickgym.support.errors import TrickgymError

PathLike = str | os.PathLike[str]


def read_bytes(path: PathLike, what: str, limit: int) -> bytes:
    """A file's contents, if there are at most `limit` bytes. `what` names the kind of file in errors."""
    try:
        with Path(path).open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            data = b"" if too_large else file.read(limit + 1)
    except OSError as error:
        raise TrickgymError(f"cannot read the {what} {path}: {error.strerror}") from error
    if too_large or len(data) > limit:
        raise TrickgymError(f"{path} is too large for a {what}; the limit is {limit:,} bytes")
    return data


def read_text(path: PathLike, what: str, limit: int) -> str:
    """A file in UTF-8, or in UTF-16 with a byte-order mark, with its line ends made plain."""
    data = read_bytes(path, what, limit)
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise TrickgymError(f"the {what} {path} is not text in UTF-8 (see byte {error.start})") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write(path: PathLike, data: bytes | str) -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the old one whole."""
    path = Path(path)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(data.encode() if isinstance(data, str) else data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TrickgymError(f"cannot write {path}: {error.strerror}") from error


def shipped(folder: str) -> Path:
    """The project's `configs` or `checkpoints`: inside the package in a wheel, at the top of a checkout."""
    package = Path(__file__).parent.parent
    in_wheel = package / "data" / folder
    return in_wheel if in_wheel.is_dir() else package.parent.parent / folder
