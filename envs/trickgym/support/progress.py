"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from trickgym.support.console import printable

PLAIN_LINES = 10  # how many lines stand in for a bar where there is no terminal


@contextmanager
def progress_bar(title: str, total: float | None, show: bool = True) -> Iterator[Callable[..., None]]:
    """Gives `advance(amount, note="")`. Without a terminal, notes are printed at every tenth of the way."""
    from rich.console import Console  # slow to import
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True, highlight=False, markup=False)
    label, notes = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[note]}", markup=False)
    columns = label, BarColumn(20), TaskProgressColumn(), TimeRemainingColumn(), notes
    bar = Progress(*columns, console=console, transient=True)
    with bar if show and console.is_terminal else nullcontext():
        task = bar.add_task(title, total=total, note="")

        def advance(amount: float, note: str = "") -> None:
            note, before = printable(note), bar.tasks[0].percentage
            bar.update(task, advance=amount, note=note)
            after = bar.tasks[0].percentage
            if show and note and not console.is_terminal and before // PLAIN_LINES < after // PLAIN_LINES:
                console.print(f"{title} {after:3.0f}%  {note}", soft_wrap=True)

        yield advance
