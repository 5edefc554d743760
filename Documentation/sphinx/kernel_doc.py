# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The directive `kernel-doc`, which inserts what the kernel's script makes of some source files.

Its argument is a pattern, relative to the top of the tree. The option `exclude` leaves out a file.
"""

import subprocess
from pathlib import Path
from typing import ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from docutils.statemachine import StringList
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import OptionSpec

TOP = Path(__file__).parents[2]


class KernelDoc(SphinxDirective):
    required_arguments = 1
    option_spec: ClassVar[OptionSpec] = {"exclude": directives.unchanged_required}

    def extract(self, path: Path) -> StringList:
        script = subprocess.run(
            [self.config.kerneldoc, "-rst", path], capture_output=True, text=True, check=False
        )
        if script.returncode or script.stderr:
            raise self.error(f"kernel-doc complains:\n{script.stderr}")
        return StringList(script.stdout.expandtabs().splitlines(), f"kernel-doc of {path}")

    def run(self) -> list[nodes.Node]:
        # No manual page has kernel-doc, so the packages build without the script.
        if self.env.app.builder.format == "man":
            return []
        if not Path(self.config.kerneldoc).is_file():
            raise self.error("the kernel's script kernel-doc is missing; name it with KERNELDOC=")
        # A dependency on each file would miss one that is added.
        self.env.note_reread()

        # The script warns about a file that has no such comment.
        paths = [path for path in TOP.glob(self.arguments[0]) if "/**\n" in path.read_text()]
        if not paths:
            raise self.error(f"{self.arguments[0]} has no kernel-doc")
        content = nodes.section()
        for path in sorted(paths):
            if str(path.relative_to(TOP)) != self.options.get("exclude"):
                self.state.nested_parse(self.extract(path), 0, content)
        return content.children


def setup(app: Sphinx) -> None:
    app.add_config_value("kerneldoc", "", "env")
    app.add_directive("kernel-doc", KernelDoc)
