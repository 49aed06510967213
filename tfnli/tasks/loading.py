"""Make a `Predictor` from any kind of model."""

from collections.abc import Sequence
from pathlib import Path

from tfnli.errors import UserError
from tfnli.formats import EXPORT_FILE, check_format
from tfnli.models.locate import locate
from tfnli.runtime import import_tensorflow
from tfnli.serving.versions import latest_version
from tfnli.storage import read_json
from tfnli.tasks.predictor import Predictor


def load_predictor(name: str | Path, model_labels: Sequence[str] = ()) -> Predictor:
    """See `tfnli.load`."""
    source = locate(name)
    if model_labels and source.kind == "export":
        raise UserError(f"{name} names its own labels. Leave out --model_labels.")
    import_tensorflow()
    if source.kind == "export":
        return _from_export(latest_version(source.folder) or source.folder)
    from tfnli.models.loading import load_source

    model = load_source(source, model_labels)
    return Predictor(model.answer_function(), model.config.labels, model.reading_function)


def _from_export(folder: Path) -> Predictor:
    from tfnli.serving.session import SavedModelSession

    description = read_json(folder / EXPORT_FILE)
    check_format(description, folder / EXPORT_FILE)
    session = SavedModelSession(folder)
    return Predictor(session.run, description["model"]["labels"], lambda: session.read)
