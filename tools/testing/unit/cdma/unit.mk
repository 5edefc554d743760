# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The CDMA rings, and libcdma's posting and polling, on a fake device. They need no rdma-core.

cdma_SOURCES := $(CHECKS) $(wildcard $(TOOLS)/lib/cdma/common/*.c) \
	$(addprefix $(TOOLS)/lib/cdma/libcdma/,request.c completion.c)
cdma_CFLAGS := -iquote $(TOOLS)/lib -I$(TOOLS)/lib/cdma/libcdma/include
cdma_LIBS := -pthread
