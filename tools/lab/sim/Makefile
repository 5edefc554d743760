# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make O=OUTDIR VFIO_USER=PREFIX	build OUTDIR/weft-sim; PREFIX holds libvfio-user
# make O=OUTDIR check			build and run the tests, which do without it
# make O=OUTDIR fuzzer			build OUTDIR/weft-sim-fuzz, with clang

O ?= ../../build/sim
VFIO_USER ?= /usr/local
CFLAGS ?= -O2 -g
CLANG ?= clang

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
test_objs := $(patsubst %.c,$(O)/test-obj/%.o,$(filter-out tests/fuzz.c,$(test_sources)))
fuzz_objs := $(patsubst %.c,$(O)/fuzz-obj/%.o,$(filter-out tests/main.c,$(test_sources)))

.PHONY: all check fuzzer clean
all: $(O)/weft-sim

check: $(O)/weft-sim-test
	$<

fuzzer: $(O)/weft-sim-fuzz

clean:
	$(RM) -r $(addprefix $(O)/,obj test-obj fuzz-obj weft-sim weft-sim-test weft-sim-fuzz)

# A packet passes through a dozen files.
$(O)/weft-sim: CFLAGS += -flto=auto
$(O)/weft-sim: $(sim_objs)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(VFIO_USER_LIBS) -ldeflate

$(O)/weft-sim-test: $(test_objs)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ -ldeflate

$(O)/weft-sim-fuzz: $(fuzz_objs)
	$(CLANG) $(CFLAGS) $(SANITIZE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ -ldeflate

# Knowing that a copy is within a page, the compiler would write out a slower one than libc's.
$(O)/obj/pci/copy.o: SIM_CFLAGS += -fno-builtin-memcpy

$(O)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(SIM_CFLAGS) $(CFLAGS) -c -o $@ $<

$(O)/test-obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(SIM_CFLAGS) $(CFLAGS) $(SANITIZE) -O1 -c -o $@ $<

# Its warnings are left to the compiler that builds the rest.
$(O)/fuzz-obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CLANG) $(SIM_CFLAGS) $(CFLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -O1 -w -c -o $@ $<

-include $(sim_objs:.o=.d) $(test_objs:.o=.d) $(fuzz_objs:.o=.d)
