# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Settings for Sphinx."""

import re
from pathlib import Path

project = "Weft"
version = release = re.findall('PACKAGE_VERSION="(.*)"', Path("../dkms.conf").read_text())[0]
highlight_language = "none"
nitpicky = True
# An option must keep both of its hyphens.
smartquotes = False
html_show_copyright = False
html_theme_options = {"page_width": "72em"}
man_pages = [("lab", "weft-lab", "run RDMA software on modelled adapters", "", 1)]
