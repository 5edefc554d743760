# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

LISTED += hfi/verbs hfi/unbind
NODE_SOURCES += hfi/nodes.c

hfi_tests := $(addprefix hfi/,library contexts sdma removal)
LISTED += $(hfi_tests)

$(OUT)/hfi/%.o: TEST_CFLAGS += -I$(TOP)/tools/include -I$(TOP)/include -I$(TOP)/tools/lib/hfi/include
$(hfi_tests:%=$(OUT)/%): $(OUT)/hfi/raw.o $(NATIVE)/libweft-hfi.so.1
