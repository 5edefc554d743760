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
TESTS := $(addprefix rdma/,lifecycle qp transfer memory limits wrap errors cq srq multicast mmap random)
SCRIPTS :=
# These need a second host, so they are installed but not listed.
TOOLS := rdma/peer

PROGRAMS := $(addprefix $(OUT)/,$(TESTS) $(TOOLS))
LIBRARY := $(patsubst %.c,$(OUT)/%.o,$(wildcard lib/*.c))

.PHONY: all programs install run_tests clean help
all: programs

programs: $(PROGRAMS)

$(OUT)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(PROGRAMS): %: %.o $(LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

install: all
	for file in $(TESTS) $(TOOLS); do \
		install -D $(OUT)/$$file $(INSTALL_PATH)/$$file || exit; \
	done
	for file in run_kselftest.sh $(SCRIPTS); do \
		install -D $$file $(INSTALL_PATH)/$$file || exit; \
	done
	printf '%s\n' $(TESTS) $(SCRIPTS) >$(INSTALL_PATH)/kselftest-list.txt

run_tests: install
	$(INSTALL_PATH)/run_kselftest.sh

clean:
	$(RM) -r $(addprefix $(OUT)/,lib rdma arbel kverbs install)

help:
	@echo 'all        the programs and the kernel module, under O (default)'
	@echo 'programs   the programs alone; needs no kernel headers'
	@echo 'install    copy everything to INSTALL_PATH'
	@echo 'run_tests  run everything on every RDMA device of this machine'
	@echo 'clean      remove what was built'

-include $(wildcard $(OUT)/*/*.d)
