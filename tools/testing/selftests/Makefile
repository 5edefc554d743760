# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make [O=OUTDIR] [KVER=RELEASE | KDIR=HEADERS] [TARGET]; `make help` lists the targets.

TOP := $(abspath ../../..)
O ?= $(TOP)/build/selftests
OUT := $(abspath $(O))
INSTALL_PATH ?= $(OUT)/install
KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build

CFLAGS ?= -O2 -g
TEST_CFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Ilib -MMD -MP \
	-Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter
LDLIBS := -libverbs

# In the order in which they run.
RDMA_TESTS := lifecycle qp transfer memory limits wrap errors cq srq multicast mmap random \
	roce windows invalidate
ARBEL_TESTS := abi unbind
IONIC_TESTS := abi cmb verbs large unbind
PROVIDER_TESTS :=

.DEFAULT_GOAL := all
-include ionic/provider.mk

LISTED := $(RDMA_TESTS:%=rdma/%) kverbs/kverbs.sh $(ARBEL_TESTS:%=arbel/%) \
	$(addprefix ionic/,$(PROVIDER_TESTS) $(IONIC_TESTS))

# rdma/peer needs a second host, so it is installed but not listed.
PROGRAMS := $(filter-out %.sh,$(LISTED)) rdma/peer
SCRIPTS := $(filter %.sh,$(LISTED)) run_kselftest.sh
MODULE := $(if $(KDIR),kverbs/weft_kverbs_test.ko)
LIBRARY := $(patsubst %.c,$(OUT)/%.o,$(wildcard lib/*.c))

.PHONY: all module install run_tests list clean help
all: $(PROGRAMS:%=$(OUT)/%) $(if $(MODULE),module)

$(OUT)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(OUT)/arbel/abi: $(OUT)/arbel/raw.o
$(addprefix $(OUT)/ionic/,abi cmb verbs large): $(OUT)/ionic/raw.o
$(OUT)/ionic/%.o: TEST_CFLAGS += -I$(TOP)/tools/include -I$(TOP)/include

$(PROGRAMS:%=$(OUT)/%): %: %.o $(LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# Before Linux 6.13 a module is built beside its sources, hence the links.  Kbuild
# has its own meaning for O and INSTALL_PATH, so our command line is kept from it.
module: MAKEOVERRIDES :=
module:
	@test -f $(KDIR)/Makefile || { \
		echo "No kernel headers in $(KDIR): install linux-headers-$(KVER)," \
		     "or leave the test module out with KDIR=" >&2; exit 1; }
	@mkdir -p $(OUT)/kverbs
	@ln -sf $(abspath kverbs/Kbuild $(wildcard kverbs/*.[ch])) $(OUT)/kverbs
	$(MAKE) -C $(KDIR) M=$(OUT)/kverbs $(if $(W),W=$(W)) $(if $(C),C=$(C)) modules

install: all
	for file in $(PROGRAMS) $(MODULE); do \
		install -D $(OUT)/$$file $(INSTALL_PATH)/$$file || exit; \
	done
	for file in $(SCRIPTS); do \
		install -D $$file $(INSTALL_PATH)/$$file || exit; \
	done
	printf '%s\n' $(LISTED) >$(INSTALL_PATH)/kselftest-list.txt

run_tests: install
	$(INSTALL_PATH)/run_kselftest.sh

list:
	@printf '%s\n' $(LISTED)

clean:
	$(RM) -r $(addprefix $(OUT)/,lib rdma arbel ionic kverbs install)

help:
	@echo 'all        the programs and the kernel module, under O (default)'
	@echo 'install    copy everything to INSTALL_PATH'
	@echo 'run_tests  run everything on every RDMA device of this machine'
	@echo 'list       name the tests, in the order in which they run'
	@echo 'clean      remove what was built'
	@echo 'KVER or KDIR chooses the kernel; an empty KDIR leaves the module out.'

-include $(wildcard $(addprefix $(OUT)/,lib/*.d rdma/*.d arbel/*.d ionic/*.d))
