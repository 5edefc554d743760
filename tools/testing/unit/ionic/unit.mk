# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The ionic provider on a fake kernel and device. It needs rdma-core's source, as its build does.

ionic_SOURCES := $(CHECKS) $(SELFTESTS)/lib/provider_verbs.c $(wildcard $(TOOLS)/lib/ionic/*.c)
ionic_CFLAGS := -D_FILE_OFFSET_BITS=64 -Iionic/include -I$(SELFTESTS)/ionic -I$(TOOLS)/lib/ionic \
	-iquote $(TOOLS)/lib -isystem $(O)/ionic/verbs
ionic_LIBS := -libverbs -pthread
ionic_NEEDS := $(O)/ionic/verbs/config.mk

# It is rewritten only when rdma-core has changed.
$(ionic_NEEDS): FORCE
	@mkdir -p $(O)/ionic
	CC='$(CC)' sh $(TOOLS)/lib/verbs/configure $(O)/ionic
