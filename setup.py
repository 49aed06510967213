"""Packaging. requirements.lock holds the exact versions that the tests ran with."""

import re
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
VERSION = re.findall(r'__version__ = "(.+)"', (ROOT / "tfnli/__init__.py").read_text("utf-8"))[0]
DATA = ("cfg", "css", "html", "json", "jsonl", "safetensors", "toml", "tsv", "txt")

setup(
    name="tfnli",
    version=VERSION,
    description="Natural language inference in Keras that is not fooled by shared words",
    long_description=(ROOT / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=[*find_packages(include=["tfnli*"]), "tfnli.flags"],
    # The flagfiles travel with the package, so that `--flagfile=smoke` works anywhere.
    package_dir={"tfnli.flags": "trainers/flags"},
    package_data={"": [f"{folder}*.{kind}" for folder in ("", "*/", "*/*/") for kind in DATA]},
    entry_points={"console_scripts": ["tfnli = tfnli.cli.main:main"]},
    install_requires=[
        "absl-py>=2.1",
        "defusedxml",  # openpyxl uses it, when present, against XML bombs
        "filelock>=3.13",
        "h5py",
        "huggingface-hub>=0.30",
        "importlib-resources",  # tensorflow-datasets needs it and does not say so
        "jinja2>=3.1",
        "keras>=3.15,<3.16",  # 3.16 breaks `import keras_nlp`
        "keras-nlp>=0.32,<0.33",
        "lemminflect",
        "matplotlib",
        "numpy",
        "openpyxl>=3.1",
        "protobuf",
        "pyarrow",
        "safetensors>=0.4",
        "scipy",
        "sentencepiece",
        "spacy>=3.8,<3.9",
        "spektral>=1.3.1,<1.4",
        "starlette",
        "tensorboard",
        "tensorflow>=2.22,<2.23",
        "tensorflow-datasets>=4.9.10",
        "tensorflow-text>=2.22,<2.23",
        "tokenizers<1",  # 1.0 breaks keras-nlp's BPE tokenizers
        "tqdm",
        "urllib3>=2",
        "uvicorn",
    ],
    extras_require={
        "gpu": ["tensorflow[and-cuda]>=2.22,<2.23"],
        "dev": [
            "hypothesis",
            "ipykernel",
            "mypy",
            "nbclient",
            "pandas",
            "playwright",  # drives the machine's own Chromium
            "psutil",
            "pytest",
            "pytest-xdist",
            "ruff",
            "tensorflow-serving-api",
        ],
    },
)
