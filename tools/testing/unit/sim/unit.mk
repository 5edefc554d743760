# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make [O=OUTDIR]		build and run weft-sim's tests, which need no libvfio-user
# make [O=OUTDIR] fuzzer	build OUTDIR/weft-sim-fuzz, with clang

O ?= ../../../../build/sim
CFLAGS ?= -O1 -g
CLANG ?= clang

SIM := ../../../lab/sim
include $(SIM)/sources.mk
VPATH := $(SIM)

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

needs_qemu := main.c pci/function.c pci/dma.c pci/irq.c
sources := $(filter-out $(needs_qemu),$(SIM_SOURCES)) $(wildcard *.c)
test_objs := $(patsubst %.c,$(O)/test-obj/%.o,$(filter-out fuzz.c,$(sources)))
fuzz_objs := $(patsubst %.c,$(O)/fuzz-obj/%.o,$(filter-out run.c,$(sources)))

.PHONY: check fuzzer
check: $(O)/weft-sim-test
	$<

fuzzer: $(O)/weft-sim-fuzz

$(O)/weft-sim-test: $(test_objs)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(SIM_LIBS)

$(O)/weft-sim-fuzz: $(fuzz_objs)
	$(CLANG) $(CFLAGS) $(SANITIZE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(SIM_LIBS)

$(O)/test-obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(SIM_CFLAGS) $(CFLAGS) $(SANITIZE) -c -o $@ $<

# Its warnings are left to the compiler that builds the rest.
$(O)/fuzz-obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CLANG) $(SIM_CFLAGS) $(CFLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -w -c -o $@ $<

-include $(test_objs:.o=.d) $(fuzz_objs:.o=.d)
