"""Every way of installing gives the whole package, also from a checkout in which Git made no symlinks."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = {"gnn_tax": "gnn_tax", "conf": "gnn_tax/conf", "baselines": "gnn_tax/baselines"}
SYMLINKS = ("conf", "baselines")
BUILD = {
    "wheel": ["-m", "build", "--no-isolation", "--wheel"],
    "wheel from sdist": ["-m", "build", "--no-isolation"],
    "editable": ["-c", "from setuptools import build_meta; build_meta.build_editable('dist')"],
}
# Prints what depends on finding conf/ and baselines/.
PROBE = """
from gnn_tax.commands.config import compose
from gnn_tax.commands.help import command_help
from gnn_tax.runs.identity import versions_of
from gnn_tax.tables.layout import READY

config = compose("train", ["model=lightgbm"])
print(config, versions_of(config)["code"], command_help("train"), sorted(path.name for path in READY.iterdir()))
"""


def python(*arguments, cwd):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def checkout(tmp_path):
    """A copy as `core.symlinks=false` leaves it: each symlink is a file that holds its target."""
    copy = tmp_path / "checkout"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", ".*", *SYMLINKS))
    for name in SYMLINKS:
        (copy / "gnn_tax" / name).write_text(f"../{name}")
    for path in (ROOT / "pyproject.toml", ROOT / "README.md", *ROOT.glob("*.py")):
        shutil.copy(path, copy)
    return copy


@pytest.mark.parametrize("way", BUILD)
def test_an_install_from_a_checkout_without_symlinks_is_whole(checkout, tmp_path, way):
    expected = {place / path for folder, place in FOLDERS.items() for path in files_in(checkout / folder)}
    expected -= {Path("gnn_tax", name) for name in SYMLINKS}
    python(*BUILD[way], cwd=checkout)
    (wheel,) = checkout.glob("dist/*.whl")
    installed = tmp_path / "installed"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed)
    if way != "editable":
        assert {path for path in files_in(installed) if not path.parts[0].endswith(".dist-info")} == expected
    # Without `site`, the gnn_tax that is installed here cannot supply what the new install lacks.
    libraries = [place for place in sys.path if place and not Path(place, "gnn_tax").exists()]
    isolate = f"import site, sys; sys.path[:] = {libraries!r}; site.addsitedir({str(installed)!r})"
    assert python("-S", "-c", isolate + PROBE, cwd=tmp_path) == python("-c", PROBE, cwd=ROOT)
