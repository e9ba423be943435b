"""The documentation site, which `make docs` builds."""

import io
import os
import re
import shutil
from contextlib import redirect_stdout, suppress
from pathlib import Path

from sphinx.application import Sphinx

import trickgym
from trickgym.core import registry
from trickgym_app.cli import COMMANDS, make_parser
from trickgym_training import Setup
from trickgym_training.learning.schedule import Schedule
from trickgym_training.learning.update import Update

DOCS = Path(__file__).resolve().parent
LINKED = DOCS / "_linked"  # a page for each file or folder outside docs/ that a page links to
LANGUAGES = {".py": "python", ".toml": "toml"}

project = author = "trickgym"
release = trickgym.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
exclude_patterns = ["_build"]
default_role = "literal"  # so that backticks mean in a docstring what they mean in Markdown
smartquotes_action = "D"  # dashes only, since quotes in docstrings are code
myst_heading_anchors = 4
add_module_names = False
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
napoleon_use_ivar = True
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"
html_theme = "furo"
html_title = f"trickgym {release}"
html_show_copyright = html_copy_source = False

os.environ |= {"COLUMNS": "90", "PYTHON_COLORS": "0"}  # for the commands' help
registry.plugins = tuple  # or that help would list any games from outside that are installed here

# A setup takes these methods from its parts when it is made, where autodoc cannot see it.
Setup.between = Schedule.between
for name in ("optimizer", "minibatches", "updates", "minimize", "predict", "as_played"):
    setattr(Setup, name, getattr(Update, name))


def relinked(text: str, folder: Path) -> str:
    """Markdown from `folder`, whose links to the repository's files lead to pages of the site."""

    def link(match: re.Match[str]) -> str:
        path = (folder / match[1]).resolve()
        if not path.exists():
            return match[0]  # Sphinx warns of it
        page = path if path.parent == DOCS else page_for(path)
        return f"](/{page.relative_to(DOCS).as_posix()}"

    return re.sub(r"\]\(([\w./-]+)(?=[#)])", link, text)


def page_for(path: Path) -> Path:
    name = path.relative_to(DOCS.parent).as_posix()
    page = LINKED / f"{name.removesuffix('.md')}.md"
    if not page.exists():
        page.parent.mkdir(parents=True, exist_ok=True)
        page.touch()  # pages may link to each other
        if path.suffix == ".md":
            header, text = "", relinked(path.read_text(encoding="utf-8"), path.parent)
        else:
            header, text = "nosearch: true\n", f"# {name}\n\n{listing(path)}"
        page.write_text(f"---\norphan: true\n{header}---\n\n{text}", encoding="utf-8")
    return page


def listing(path: Path) -> str:
    """A file's text, or a folder's entries with links to those that can be read."""
    if path.is_file():
        language = LANGUAGES.get(path.suffix, "text")
        return f"````{language}\n{path.read_text(encoding='utf-8')}````"
    lines = []
    for entry in sorted(path.glob("[!.]*")):
        if entry.suffix in (".md", *LANGUAGES) or (entry / "__init__.py").exists():
            lines.append(f"- [`{entry.name}`]({entry.name})")
        elif entry.name != "__pycache__":
            lines.append(f"- `{entry.name}`")
    return relinked("\n".join(lines), path)


def help_of(command: str) -> str:
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        make_parser().parse_args([command, "--help"])
    usage, description, arguments = printed.getvalue().split("\n\n", 2)
    return f"\n## {command}\n\n{description}\n\n```text\n{usage}\n\n{arguments}```\n"


def without_typing(
    app: Sphinx, kind: str, name: str, thing: object, options: object, signature: str | None, returns: str
):
    """Numba's intrinsics take a first parameter that callers do not give."""
    return signature and re.sub(r"^\(typing\b[^,)]*(, )?", "(", signature), returns


def setup(app: Sphinx) -> None:
    def on_read(app: Sphinx, name: str, source: list[str]) -> None:
        if name == "commands":
            source[0] += "".join(map(help_of, COMMANDS))
        if "/" not in name:
            source[0] = relinked(source[0], DOCS)

    shutil.rmtree(LINKED, ignore_errors=True)
    for page in DOCS.glob("*.md"):  # Sphinx lists its pages before it reads any
        relinked(page.read_text(encoding="utf-8"), DOCS)
    app.connect("source-read", on_read)
    app.connect("autodoc-process-signature", without_typing)
