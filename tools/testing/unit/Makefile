# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make [O=OUTDIR] [SEED=N] [RDMA_CORE=SOURCE] [check | check-NAME | fuzzer]
#
# Builds the tests that need no adapter and no guest, with sanitizers, and runs them. Each folder
# NAME that has a unit.mk becomes OUTDIR/weft-NAME-test, from its C files and what unit.mk sets:
#
#   NAME_SOURCES	further C files, by paths that start with $(TOOLS)
#   NAME_EXCLUDED	C files of the folder that are not part of the program, likewise
#   NAME_CFLAGS		for every C file of the program
#   NAME_LIBS		for the link
#   NAME_NEEDS		files that must be made before any is compiled

O ?= ../../../build/unit
SEED ?= 1
CFLAGS ?= -O1 -g

TOOLS := ../..
UNIT := $(TOOLS)/testing/unit
SELFTESTS := $(TOOLS)/testing/selftests
SUITES := $(patsubst %/unit.mk,%,$(wildcard */unit.mk))

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
# Callbacks have the parameters of their interface, whether they need them or not.
UNIT_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -Wno-unused-parameter -Wshadow \
	-Wmissing-prototypes -fno-strict-aliasing -MMD -MP -D_GNU_SOURCE $(SANITIZE) \
	-iquote lib -iquote $(SELFTESTS)/lib -I$(TOOLS)/include -I$(TOOLS)/../include

# The selftests' checks and random numbers, for a program that has none of its own.
CHECKS := $(addprefix $(SELFTESTS)/lib/,check.c util.c)

.PHONY: check $(SUITES:%=check-%) FORCE
check: $(SUITES:%=check-%)

# $(call sources,NAME): all but the runner.
sources = $(filter-out $($(1)_EXCLUDED),$(sort $(wildcard $(UNIT)/$(1)/*.c))) $($(1)_SOURCES) \
	$(UNIT)/lib/suites.c
# $(call objects,FOLDER,SOURCES)
objects = $(patsubst $(TOOLS)/%.c,$(O)/$(1)/%.o,$(2))

include $(SUITES:%=%/unit.mk)

define suite
$(1)_objects := $(call objects,$(1),$(call sources,$(1)) $(UNIT)/lib/main.c $(SELFTESTS)/lib/ktap.c)

check-$(1): $(O)/weft-$(1)-test
	$$< $(SEED)

$(O)/weft-$(1)-test: $$($(1)_objects)
	$$(CC) $$(CFLAGS) $$(SANITIZE) $$(LDFLAGS) -o $$@ $$^ $$($(1)_LIBS)

$(O)/$(1)/%.o: $(TOOLS)/%.c Makefile $(1)/unit.mk $($(1)_NEEDS)
	@mkdir -p $$(@D)
	$$(CC) $$($(1)_CFLAGS) $$(UNIT_CFLAGS) $$(CFLAGS) -c -o $$@ $$<

-include $$($(1)_objects:.o=.d)
endef
$(foreach name,$(SUITES),$(eval $(call suite,$(name))))
