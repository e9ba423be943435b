"""The table of methods in Markdown and in LaTeX. Whatever a name holds, it stays text."""

import re
from collections.abc import Callable

from pylatexenc import latexencode

from trickgym.support.console import printable
from trickgym_app.standings import Standings

MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is plain
LATEX_SIGNS = {ord("|"): r"\textbar", ord("±"): r"$\pm$", ord("−"): "$-$"}
LATEX = latexencode.UnicodeToLatexEncoder(
    conversion_rules=[latexencode.UnicodeToLatexConversionRule(latexencode.RULE_DICT, LATEX_SIGNS), "defaults"],
    unknown_char_warning=False,
)


def to_markdown(table: Standings) -> str:
    title, header, rows, notes = _escaped(table, lambda text: MARKDOWN_SIGNS.sub(r"\\\g<0>", text))
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---", *["--:"] * (len(header) - 1)], *rows)]
    return "\n\n".join([title, "\n".join(lines), *notes]) + "\n"


def to_latex(table: Standings) -> str:
    """A float that needs only the package booktabs."""
    title, header, rows, notes = _escaped(table, LATEX.unicode_to_latex)
    # Without its braces, a name that starts with [ or * would be an argument of the line before.
    head, *body = (" & ".join([f"{{{name}}}", *figures]) + r" \\" for name, *figures in (header, *rows))
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        rf"\caption{{{title}}}",
        r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{tabular}}{{@{{}}l{'r' * (len(header) - 1)}@{{}}}}",
        *[r"\toprule", head, r"\midrule", *body, r"\bottomrule"],
        r"\end{tabular}",
        *(rf"\par\smallskip {note}" for note in notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _escaped(table: Standings, escape: Callable[[str], str]) -> Standings:
    """Each text is put on one line, and the figures get true minus signs."""

    def text(words: str) -> str:
        return escape(printable(words).replace("\n", " "))

    rows = [[text(name), *(text(cell.replace("-", "−")) for cell in figures)] for name, *figures in table.rows]
    return Standings(text(table.title), [*map(text, table.header)], rows, [*map(text, table.notes)])
