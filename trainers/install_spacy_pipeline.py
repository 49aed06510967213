"""Install spaCy's small English pipeline: by spaCy's own download, or else from conda-forge."""

import importlib.util
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

PIPELINE = "en_core_web_sm"


def succeeds(*command: str, seconds: int) -> bool:
    try:
        return subprocess.run(command, capture_output=True, timeout=seconds).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def from_spacy() -> bool:
    return succeeds(sys.executable, "-m", "spacy", "download", PIPELINE, seconds=45)


def from_conda_forge() -> bool:
    program = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not program:
        return False
    with tempfile.TemporaryDirectory() as temporary:
        prefix = Path(temporary) / "pipeline"
        options = "--yes", "--no-deps", "--override-channels", "--channel", "conda-forge"
        package = f"spacy-model-{PIPELINE}=3.8"
        if not succeeds(program, "create", *options, "--prefix", str(prefix), package, seconds=600):
            return False
        metadata = next(prefix.rglob(f"{PIPELINE}-*.dist-info"), None)
        if not metadata:
            return False
        for folder in (metadata.with_name(PIPELINE), metadata):
            target = Path(sysconfig.get_path("purelib")) / folder.name
            shutil.copytree(folder, target, dirs_exist_ok=True)
    return True


if __name__ == "__main__":
    if not (importlib.util.find_spec(PIPELINE) or from_spacy() or from_conda_forge()):
        # The built-in parser serves everything else, so this does not stop the set-up.
        print(
            f"could not install spaCy's {PIPELINE}, which --parser=spacy:{PIPELINE}, train_parser "
            f"and some tests need. Later, run: {sys.executable} -m spacy download {PIPELINE}",
            file=sys.stderr,
        )
