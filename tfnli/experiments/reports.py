"""Put an experiment's tables into files, and into a page that has a place for them."""

from collections.abc import Sequence
from pathlib import Path

from tfnli.errors import UserError
from tfnli.experiments.experiment import Experiment
from tfnli.experiments.summary import Summary
from tfnli.experiments.typesetting import LEGEND, as_latex, as_markdown, escape_markdown
from tfnli.storage import staged


def write_tables(experiment: Experiment, names: Sequence[str] = ()) -> str:
    """Write `tables/NAME.md` and `.tex`, each complete in itself, and return all the Markdown."""
    grid, summary, folder = experiment.grid, Summary(experiment), experiment.output_dir / "tables"
    folder.mkdir(parents=True, exist_ok=True)
    texts = []
    for name in names or grid.tables:
        sheet = summary.sheet(grid.tables[name])
        sheet = sheet._replace(note=f"{LEGEND} {grid.note} {sheet.note}")
        texts.append(as_markdown(sheet))
        _write(folder / f"{name}.md", texts[-1])
        _write(folder / f"{name}.tex", as_latex(sheet))
    return "\n".join([*texts, *([as_markdown(summary.claims())] if grid.claims else [])])


def update_page(experiment: Experiment, name: str, page: Path) -> None:
    """Put the grid's claims and tables in their place on `page`."""
    grid, summary = experiment.grid, Summary(experiment)
    parts = [f"{escape_markdown(grid.note)}\n"] if grid.note else []
    parts += [as_markdown(summary.claims())] if grid.claims else []
    waiting = [table for table in grid.tables.values() if not summary.has_results(table)]
    parts += [as_markdown(summary.sheet(t)) for t in grid.tables.values() if t not in waiting]
    if waiting:
        parts.append(f"Not run: {escape_markdown('; '.join(t.title for t in waiting))}.\n")
    replace_part(page, name, "\n".join(parts))


def replace_part(page: Path, name: str, text: str) -> None:
    """Replace what stands between `<!-- begin NAME -->` and `<!-- end NAME -->`."""
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    before, _, rest = page.read_text("utf-8").partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise UserError(f"{page} has no place for this grid. Add the lines {begin} and {end}.")
    _write(page, f"{before}{begin}\n\n{text}\n{end}{after}")


def _write(path: Path, text: str) -> None:
    with staged(path) as staging:
        staging.write_text(text, "utf-8")
