# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make [O=OUTDIR] [SEED=N]
#
# Builds the CDMA rings, and libcdma's posting and polling, with sanitizers on a stand-in for the
# device, and runs their tests. They need no adapter, no guest and no rdma-core.

O ?= ../../../../build/cdma-test
SEED ?= 1

lib := ../../../lib/cdma
sources := $(wildcard *.c $(lib)/ring/*.c) $(addprefix $(lib)/libcdma/,request.c completion.c) \
	$(addprefix ../../selftests/lib/,check.c util.c)

.PHONY: check
check:
	@mkdir -p $(O)
	$(CC) -std=gnu11 -Wall -Wextra -Werror -Wno-unused-parameter -Wshadow -Wmissing-prototypes \
		-fno-strict-aliasing -D_GNU_SOURCE -O1 -g -fsanitize=address,undefined \
		-fno-sanitize-recover=all -iquote ../../selftests/lib -iquote ../../../lib -I../../../include \
		-I../../../../include -I$(lib)/libcdma/include -o $(O)/cdma-test $(sources) -pthread
	$(O)/cdma-test $(SEED)
