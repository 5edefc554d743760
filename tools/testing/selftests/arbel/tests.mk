# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

LISTED += arbel/abi arbel/unbind

$(OUT)/arbel/abi: $(OUT)/arbel/raw.o
