"""Sphinx's settings for `make docs`. Neither the build nor the site needs a network."""

import importlib
import pkgutil
import re
from dataclasses import MISSING, fields, is_dataclass
from importlib import metadata

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from numpy.typing import ArrayLike
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import stringify_annotation

project = "gnn_tax"
release = metadata.version("gnn-tax")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 3
default_role = "code"

autodoc_default_options = {"members": True, "show-inheritance": True}
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
napoleon_use_ivar = True
napoleon_use_rtype = False
python_maximum_signature_line_length = 90
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"gnn_tax {release}"
html_math_renderer = "mathml"
html_show_copyright = False
html_copy_source = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]


class Modules(SphinxDirective):
    """`.. modules:: NAME ...` documents each module, or every module of each package, under its import path."""

    required_arguments = 1
    final_argument_whitespace = True

    def run(self):
        modules = [module for name in self.arguments[0].split() for module in _modules_in(name)]
        return self.parse_text_to_nodes("".join(f".. rubric:: {name}\n.. automodule:: {name}\n\n" for name in modules))


def _modules_in(name):
    folders = getattr(importlib.import_module(name), "__path__", None)
    if folders is None:
        return [name]
    return [module.name for module in pkgutil.walk_packages(folders, f"{name}.") if not module.ispkg]


def _plain_signature(app, what, name, target, options, signature, returns):
    """Show the defaults that a dataclass makes by factory, and annotations without their validators."""
    if what == "class" and signature and is_dataclass(target):
        for field in fields(target):
            if field.init and field.default_factory is not MISSING:
                signature = signature.replace("<factory>", repr(field.default_factory()), 1)
    return signature and _plain_types(re.sub(r"<function [^ >]+>+", "...", signature)), returns and _plain_types(
        returns
    )


def _plain_types(text):
    """`Annotated[int, FieldInfo(...)]` becomes `int`, since the docstrings state the limits in words."""
    for mode in ("smart", "fully-qualified-except-typing"):
        text = text.replace(stringify_annotation(ArrayLike, mode), "ArrayLike")
    while found := re.search(r"~?[\w.]*Annotated\[", text):
        depth, commas = 1, []
        for end in range(found.end(), len(text)):
            depth += (text[end] in "[(") - (text[end] in "])")
            if depth == 0:
                break
            if depth == 1 and text[end] == ",":
                commas.append(end)
        text = text[: found.start()] + text[found.end() : commas[0]] + text[end + 1 :]
    return text


def _write_mathml(translator, node):
    """Browsers draw MathML themselves, whereas MathJax would be fetched by every reader."""
    # docutils would read \frac12 as twelve, put an accented letter's subscript below it, and join "logit" to "s".
    tex = re.sub(r"frac(\d)(\d)", r"frac{\1}{\2}", node.astext())
    tex = re.sub(r"(\\(?:tilde|hat|bar)(?: \w|\{\w\}))_", r"\1{}_", tex)
    mathml = tex2mathml(tex, as_block=isinstance(node, nodes.math_block))
    translator.body.append(mathml.replace("<mo>&ApplyFunction;", '<mo rspace="0.15em">&ApplyFunction;'))
    raise nodes.SkipNode


def setup(app):
    app.add_directive("modules", Modules)
    app.connect("autodoc-process-signature", _plain_signature)
    app.add_html_math_renderer("mathml", (_write_mathml, None), (_write_mathml, None))
