# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

NODE_SOURCES += cdma/nodes.c

include cdma/abi.mk
include cdma/user.mk
