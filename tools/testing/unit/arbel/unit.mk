# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The Arbel provider on a fake kernel. It needs rdma-core's source, as its build does.

arbel_SOURCES := $(CHECKS) $(wildcard $(TOOLS)/lib/arbel/*.c $(TOOLS)/lib/verbs/*.c)
arbel_CFLAGS := -D_FILE_OFFSET_BITS=64 -iquote $(TOOLS)/lib -isystem $(O)/arbel/verbs
arbel_LIBS := -libverbs -pthread
arbel_NEEDS := $(O)/arbel/verbs/config.mk

# It is rewritten only when rdma-core has changed.
$(arbel_NEEDS): FORCE
	@mkdir -p $(O)/arbel
	CC='$(CC)' sh $(TOOLS)/lib/verbs/configure $(O)/arbel
