"""Copies the system's MathJax 2 into the site, so that formulas show without a network."""

import os
import pathlib
import shutil

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

INSTALLED = pathlib.Path(os.environ.get("MATHJAX_DIR", "/usr/share/javascript/mathjax"))
FILES = ["MathJax.js", "config/TeX-AMS_SVG-full.js"]
FOLDERS = ["extensions", "jax/element", "jax/input/TeX", "jax/output/SVG/autoload", "jax/output/SVG/fonts/TeX"]


def copy(app: Sphinx) -> None:
    target = pathlib.Path(app.outdir) / "_static/mathjax"
    for folder in FOLDERS:
        shutil.copytree(INSTALLED / folder, target / folder, dirs_exist_ok=True)
    for file in FILES:
        (target / file).parent.mkdir(exist_ok=True)
        shutil.copy(INSTALLED / file, target / file)


def setup(app: Sphinx) -> ExtensionMetadata:
    app.config.mathjax_path = "mathjax/MathJax.js?config=TeX-AMS_SVG-full"
    app.connect("builder-inited", copy)
    return {"parallel_read_safe": True}
