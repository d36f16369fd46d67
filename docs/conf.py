import sys
from pathlib import Path

import statsmodels_surrogate

sys.path.insert(0, str(Path(__file__).parent / "_ext"))

project = "statsmodels-surrogate"
author = "The statsmodels-surrogate developers"
release = statsmodels_surrogate.__version__

extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon", "runnable", "to_notebook"]
exclude_patterns = ["_build"]
default_role = "py:obj"
highlight_language = "text"

add_module_names = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = project
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
