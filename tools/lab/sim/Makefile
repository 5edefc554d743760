# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make O=OUTDIR VFIO_USER=PREFIX	build OUTDIR/weft-sim; PREFIX holds libvfio-user

O ?= ../../../build/sim
VFIO_USER ?= /usr/local
CFLAGS ?= -O2 -g

SIM := .
include sources.mk

SIM_CFLAGS += -isystem $(VFIO_USER)/include/vfio-user
VFIO_USER_LIBS := -L$(VFIO_USER)/lib -Wl,-rpath,$(abspath $(VFIO_USER))/lib -lvfio-user -ljson-c

objects := $(SIM_SOURCES:%.c=$(O)/obj/%.o)

.PHONY: all clean
all: $(O)/weft-sim

clean:
	$(RM) -r $(O)/obj $(O)/weft-sim

# A packet passes through a dozen files.
$(O)/weft-sim: CFLAGS += -flto=auto
$(O)/weft-sim: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(VFIO_USER_LIBS) $(SIM_LIBS)

# Knowing that a copy is within a page, the compiler would write out a slower one than libc's.
$(O)/obj/pci/copy.o: SIM_CFLAGS += -fno-builtin-memcpy

$(O)/obj/%.o: %.c Makefile sources.mk
	@mkdir -p $(@D)
	$(CC) $(SIM_CFLAGS) $(CFLAGS) -c -o $@ $<

-include $(objects:.o=.d)
