# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

include cdma/abi.mk
include cdma/user.mk
