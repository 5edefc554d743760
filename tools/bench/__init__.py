# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`make bench`. Documentation/admin/performance.rst has the method."""
