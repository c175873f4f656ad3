"""Sphinx's settings for `make docs`. Neither the build nor the site needs a network."""

import importlib
import pkgutil
import re
from importlib import metadata

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.util.docutils import SphinxDirective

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
add_module_names = False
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


def _hide_validators(app, what, name, target, options, signature, returns):
    """Show `Annotated[int, FieldInfo(...)]` as `int`, since the docstrings state the limits in words."""
    while signature and (found := re.search(r"~?(typing\.)?Annotated\[", signature)):
        depth, comma = 1, None
        for end in range(found.end(), len(signature)):
            depth += (signature[end] in "[(") - (signature[end] in "])")
            if depth == 1 and signature[end] == "," and comma is None:
                comma = end
            if depth == 0:
                break
        signature = signature[: found.start()] + signature[found.end() : comma] + signature[end + 1 :]
    return signature, returns


def _write_mathml(translator, node):
    """Browsers draw MathML themselves, whereas MathJax would be fetched by every reader."""
    translator.body.append(tex2mathml(node.astext(), as_block=isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def setup(app):
    app.add_directive("modules", Modules)
    app.connect("autodoc-process-signature", _hide_validators)
    app.add_html_math_renderer("mathml", (_write_mathml, None), (_write_mathml, None))
