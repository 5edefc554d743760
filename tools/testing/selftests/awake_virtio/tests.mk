# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

MODULES += awake_virtio
