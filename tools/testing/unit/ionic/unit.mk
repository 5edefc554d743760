# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make [O=OUTDIR] [RDMA_CORE=SOURCE] [SEED=N]
#
# Builds the ionic provider with sanitizers on a stand-in for the kernel and the device, and runs
# its tests. They need no adapter and no guest.

O ?= ../../../../build/provider-test
SEED ?= 1
SANITIZE ?= address,undefined
flags := -O1 -g -fsanitize=$(SANITIZE) -fno-sanitize-recover=all

sources := $(wildcard *.c) $(addprefix ../../selftests/,lib/check.c lib/util.c ionic/provider_verbs.c)

.PHONY: check
check:
	@$(MAKE) -sf ../../../lib/Makefile O=$(O) W=1 CFLAGS='$(flags)' GOAL=objects \
		CPPFLAGS=-Itools/testing/unit/ionic/include >&2
	$(CC) -std=gnu11 -Wall -Wextra -Werror -Wno-unused-parameter -Wshadow -Wmissing-prototypes \
		-fno-strict-aliasing -D_GNU_SOURCE $(flags) -Iinclude -I../../selftests/lib -I../../selftests/ionic \
		-I../../../lib/ionic -iquote ../../../lib -I../../../include -I../../../../include -isystem $(O)/verbs \
		-o $(O)/provider-test $(sources) $(O)/obj/lib/ionic/*.o -libverbs -pthread
	$(O)/provider-test $(SEED)
