# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The simulator without what needs QEMU or libvfio-user. `make fuzzer` builds the same cases into
# OUTDIR/weft-sim-fuzz, with clang.

CLANG ?= clang

SIM := $(TOOLS)/lab/sim
include $(SIM)/sources.mk

needs_qemu := main.c pci/function.c pci/dma.c pci/irq.c
sim_SOURCES := $(addprefix $(SIM)/,$(filter-out $(needs_qemu),$(SIM_SOURCES)))
sim_EXCLUDED := $(UNIT)/sim/fuzz.c
sim_CFLAGS := $(SIM_CFLAGS)
sim_LIBS := $(SIM_LIBS)

fuzz_objects := $(call objects,fuzz,$(call sources,sim) $(UNIT)/sim/fuzz.c)

.PHONY: fuzzer
fuzzer: $(O)/weft-sim-fuzz

$(O)/weft-sim-fuzz: $(fuzz_objects)
	$(CLANG) $(CFLAGS) $(SANITIZE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(sim_LIBS)

# Its warnings are left to the compiler that builds the rest.
$(O)/fuzz/%.o: $(TOOLS)/%.c Makefile sim/unit.mk
	@mkdir -p $(@D)
	$(CLANG) $(sim_CFLAGS) $(UNIT_CFLAGS) $(CFLAGS) -fsanitize=fuzzer-no-link -w -c -o $@ $<

-include $(fuzz_objects:.o=.d)
