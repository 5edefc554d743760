# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

cdma_native_tests := $(addprefix cdma/,library queues peer)
LISTED += $(addprefix cdma/,provider library queues)
PROGRAMS += cdma/peer

$(OUT)/cdma/%.o: TEST_CFLAGS += -I$(TOP)/tools/include -I$(TOP)/include -iquote $(TOP)/tools/lib \
	-I$(TOP)/tools/lib/cdma/libcdma/include -I$(TOP)/tools/lib/cdma/libummu/include
$(cdma_native_tests:%=$(OUT)/%): $(OUT)/cdma/dma.o $(NATIVE)/libcdma.so.1 $(NATIVE)/libummu.so.1
$(addprefix $(OUT)/cdma/,provider queues): $(OUT)/cdma/fault.o
