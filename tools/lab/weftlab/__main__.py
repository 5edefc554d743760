# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What scripts/weft-lab runs."""

import sys

from .cli import main

sys.exit(main(sys.argv[1:]))
