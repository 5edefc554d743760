# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Settings for Sphinx."""

import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path("sphinx").resolve()))

project = "Weft"
version = release = re.findall('PACKAGE_VERSION="(.*)"', Path("../dkms.conf").read_text())[0]
extensions = ["kernel_doc"]
highlight_language = "none"
nitpicky = True
# Declarations mention the kernel's types, and others that have no entry in this manual.
nitpick_ignore_regex = [("c:.*", ".*")]
c_id_attributes = ["__iomem", "__must_check", "__rcu", "__user"]
# An option must keep both of its hyphens.
smartquotes = False
html_show_copyright = False
html_theme_options = {"page_width": "72em"}
man_pages = [("lab/lab", "weft-lab", "run RDMA software on modelled adapters", "", 1)]
