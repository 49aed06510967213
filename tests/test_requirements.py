"""setup.py names what the package imports, and that installs wherever docs/install.md says."""

import ast
import importlib.metadata
import os
import runpy
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
LOCK = ROOT / "requirements.lock"
PYTHONS = ["3.11", "3.12", "3.13"]
PLATFORMS = ["x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin"]
OLDEST_MACOS = "12.0"
SOURCE_ONLY = "promise"  # pure Python, so it needs no compiler; tensorflow-datasets asks for it


@pytest.fixture(scope="module")
def package():
    with mock.patch("setuptools.setup") as setup:
        runpy.run_path(str(ROOT / "setup.py"))
    return setup.call_args.kwargs


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def imported_modules():
    for path in (ROOT / "tfnli").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_package_that_is_imported_is_required(package):
    required = names(package["install_requires"])
    providers = importlib.metadata.packages_distributions()
    foreign = set(imported_modules()) - sys.stdlib_module_names - {"tfnli"}
    assert not {module for module in foreign if not names(providers[module]) & required}


def test_the_lock_pins_every_requirement_within_its_bounds(package):
    pins = [line.split("==") for line in LOCK.read_text().splitlines()]
    versions = {canonicalize_name(name): version for name, version in pins}
    for line in package["install_requires"] + package["extras_require"]["dev"]:
        requirement = Requirement(line)
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier, line


def test_only_the_pythons_that_are_checked_are_claimed(package):
    claimed = SpecifierSet(package["python_requires"]).filter(f"3.{n}" for n in range(30))
    assert list(claimed) == PYTHONS


def test_a_mac_that_gets_spektral_without_its_requirements_has_them_anyway(package):
    mac = {"platform_system": "Darwin", "platform_machine": "arm64", "python_version": "3.12"}

    def on_mac(lines):
        parsed = map(Requirement, lines)
        return names(str(r) for r in parsed if not r.marker or r.marker.evaluate(mac))

    missing = on_mac(importlib.metadata.requires("spektral")) - on_mac(package["install_requires"])
    assert missing == {"tensorflow-macos"}


@pytest.mark.external
@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("python", PYTHONS)
def test_the_locked_requirements_resolve_to_wheels(package, python, platform):
    target = f"--python-version={python}", f"--python-platform={platform}"
    wheels = "--only-binary=:all:", f"--no-binary={SOURCE_ONLY}"
    result = subprocess.run(
        [
            sys.executable,
            "-m",
            "uv",
            "pip",
            "compile",
            "-",
            f"--constraint={LOCK}",
            *target,
            *wheels,
        ],
        input="\n".join(package["install_requires"] + package["extras_require"]["dev"]),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "tensorflow-text==" in result.stdout
