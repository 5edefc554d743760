# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

LISTED += arbel/abi arbel/unbind
PROGRAMS += arbel/overrun

$(OUT)/arbel/abi $(OUT)/arbel/overrun: $(OUT)/arbel/raw.o
