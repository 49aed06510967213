"""`tfnli export`."""

from pathlib import Path

from absl import flags as absl_flags

from tfnli.cli.flagfiles import require
from tfnli.cli.model_flags import define_model_flags
from tfnli.models.locate import locate
from tfnli.runtime import import_tensorflow


def define_flags(flags: absl_flags.FlagValues) -> None:
    """Declare the command's flags."""
    define_model_flags(flags)
    absl_flags.DEFINE_string("export_dir", None, "the folder that holds the versions", flags)


def run(flags: absl_flags.FlagValues) -> None:
    """Write the next version, and print its path."""
    require(flags, "model", "export_dir")
    source, base = locate(flags.model), Path(flags.export_dir).expanduser()
    import_tensorflow()
    from tfnli.models.loading import load_source
    from tfnli.serving.export import copy_export, export_model

    if source.kind == "export":
        print(copy_export(source.folder, base))
    else:
        print(export_model(load_source(source, flags.model_labels), base))
