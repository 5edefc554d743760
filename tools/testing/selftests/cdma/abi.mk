# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The driver's own interfaces, with none of our libraries in between. One takes minutes.
cdma_abi_tests := $(addprefix cdma/abi_,order commands memory doorbells rings events verbs removal)
LISTED += $(cdma_abi_tests)
PROGRAMS += cdma/abi_endurance

$(OUT)/cdma/abi_%.o: TEST_CFLAGS += -I$(TOP)/tools/include -I$(TOP)/include
$(addprefix $(OUT)/,$(cdma_abi_tests) cdma/abi_endurance): $(OUT)/cdma/abi_raw.o
