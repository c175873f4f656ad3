"""List the packages, which pyproject.toml cannot do for folders that are installed under another name."""

from setuptools import find_namespace_packages, setup

# The symlinks in gnn_tax/ are not relied on: Git on Windows checks them out as text files.
FOLDERS = {"gnn_tax": "gnn_tax", "gnn_tax.conf": "conf", "gnn_tax.baselines": "baselines"}

packages = {f"{package}.{name}" for package, folder in FOLDERS.items() for name in find_namespace_packages(folder)}
setup(packages=sorted({*FOLDERS, *packages}), package_dir=FOLDERS)
