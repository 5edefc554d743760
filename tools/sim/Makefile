# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make O=OUTDIR VFIO_USER=PREFIX	build OUTDIR/weft-sim; PREFIX holds libvfio-user
# make O=OUTDIR check			build and run the tests, which do without it

O ?= ../../build/sim
VFIO_USER ?= /usr/local
CFLAGS ?= -O2 -g

# Callbacks have the parameters of their interface, whether they need them or not.
SIM_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -Wno-unused-parameter -Wshadow \
	-Wmissing-prototypes -fno-strict-aliasing -MMD -MP -D_GNU_SOURCE \
	-iquote . -I../include -I../../include -isystem $(VFIO_USER)/include/vfio-user
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
VFIO_USER_LIBS := -L$(VFIO_USER)/lib -Wl,-rpath,$(abspath $(VFIO_USER))/lib -lvfio-user -ljson-c

sources := $(wildcard *.c fabric/*.c transport/*.c pci/*.c models/*/*.c)
needs_qemu := main.c pci/function.c pci/dma.c pci/irq.c
test_sources := $(filter-out $(needs_qemu),$(sources)) $(wildcard tests/*.c)
sim_objs := $(sources:%.c=$(O)/obj/%.o)
test_objs := $(test_sources:%.c=$(O)/test-obj/%.o)

.PHONY: all check clean
all: $(O)/weft-sim

check: $(O)/weft-sim-test
	$<

clean:
	$(RM) -r $(O)/obj $(O)/test-obj $(O)/weft-sim $(O)/weft-sim-test

$(O)/weft-sim: $(sim_objs)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(VFIO_USER_LIBS) -ldeflate

$(O)/weft-sim-test: $(test_objs)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ -ldeflate

$(O)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(SIM_CFLAGS) $(CFLAGS) -c -o $@ $<

$(O)/test-obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(SIM_CFLAGS) $(CFLAGS) $(SANITIZE) -O1 -c -o $@ $<

-include $(sim_objs:.o=.d) $(test_objs:.o=.d)
