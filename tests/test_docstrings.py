"""Every public name of the source is documented with its arguments, and no two classes share a name."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILES = [
    path
    for folder in ("gnn_tax", "baselines")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if path.relative_to(ROOT).parts[:2] not in (("gnn_tax", "baselines"), ("gnn_tax", "conf"))
]
TREES = {path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes()) for path in FILES}
ALL_CLASSES = [node for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)]
CLASSES = {node.name: node for node in ALL_CLASSES}


def public(body):
    return [node for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name[0] != "_"]


def ancestors(kind):
    parents = [CLASSES[base.id] for base in kind.bases if getattr(base, "id", None) in CLASSES]
    return [one for parent in parents for one in (parent, *ancestors(parent))]


def arguments(node):
    """Of a function, or those that a class adds to its constructor."""
    if isinstance(node, ast.FunctionDef):
        names = [one.arg for one in ast.walk(node.args) if isinstance(one, ast.arg)]
    elif constructor := [part for part in node.body if getattr(part, "name", None) == "__init__"]:
        names = arguments(constructor[0])
    elif "dataclass" in ast.unparse(node.decorator_list) or "NamedTuple" in ast.unparse(node.bases):
        fields = [part for part in node.body if isinstance(part, ast.AnnAssign)]
        names = [part.target.id for part in fields if "ClassVar" not in ast.unparse(part.annotation)]
    else:
        names = []
    return [name for name in names if name not in ("self", "cls") and name[0] != "_"]


def faults(node, inherited=()):
    text = ast.get_docstring(node)
    if not text:
        return [] if node.name in inherited else [f"{node.name} has no docstring"]
    section = re.search(r"^Args:\n((?: .*\n?)*)", text, re.MULTILINE)
    listed = re.findall(r"^    \**(\w+):", section[1], re.MULTILINE) if section else []
    own = arguments(node)
    known = own + [name for parent in ancestors(node) for name in arguments(parent)] if hasattr(node, "bases") else own
    missing = [name for name in own if name not in listed and (section or f"`{name}`" not in text)]
    return [
        *(f"{node.name} does not document `{name}`" for name in missing),
        *(f"{node.name} has no argument `{name}`" for name in listed if name not in known),
    ]


@pytest.mark.parametrize("file", TREES)
def test_public_names_are_documented_with_their_arguments(file):
    found = [] if ast.get_docstring(TREES[file]) else ["the module has no docstring"]
    for node in public(TREES[file].body):
        found += faults(node)
        if isinstance(node, ast.ClassDef):
            inherited = {method.name for parent in ancestors(node) for method in public(parent.body)}
            found += [f"{node.name}.{fault}" for method in public(node.body) for fault in faults(method, inherited)]
    assert not found, "\n".join(found)


def test_no_two_classes_share_a_name():
    assert [name for name, count in Counter(node.name for node in public(ALL_CLASSES)).items() if count > 1] == []
