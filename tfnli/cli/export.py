"""`tfnli export`."""

from pathlib import Path

from absl import flags as absl_flags

from tfnli.cli.flagfiles import require
from tfnli.cli.model_flags import define_model_flags
from tfnli.models import load_model


def define_flags(flags: absl_flags.FlagValues) -> None:
    """Declare the command's flags."""
    define_model_flags(flags)
    absl_flags.DEFINE_string("export_dir", None, "the folder that holds the versions", flags)


def run(flags: absl_flags.FlagValues) -> None:
    """Write the next version, and print its path."""
    require(flags, "model", "export_dir")
    model = load_model(flags.model, model_labels=flags.model_labels)
    from tfnli.serving.export import export_model

    print(export_model(model, Path(flags.export_dir).expanduser()))
