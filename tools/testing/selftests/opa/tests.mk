# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

PROGRAMS += opa/library

$(OUT)/opa/%.o: TEST_CFLAGS += -I$(TOP)/tools/lib/hfi/include
$(OUT)/opa/library: $(NATIVE)/libweft-hfi.so.1
