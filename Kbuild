# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Build through the Makefile, which first writes weft_probes.h and chooses the drivers.

subdir-ccflags-y := -I$(src) -I$(src)/include -include $(src)/include/weft/compat/compat.h
subdir-ccflags-y += -DWEFT_VERSION=\"$(WEFT_VERSION)\"

obj-m := $(WEFT_DRIVERS:%=drivers/%/)
