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
LDLIBS := -libverbs -pthread
comma := ,

# In the order in which they run.
RDMA_TESTS := lifecycle qp attributes transfer memory limits wrap errors cq srq multicast mmap \
	random roce windows invalidate

# A family's tests.mk adds to these. PROGRAMS are installed but not listed, as they need a second
# host or a script to drive them. A test that has a native library as a prerequisite, such as
# $(NATIVE)/libweft-hfi.so.1, is linked to it. MODULES names folders that hold a test module.
# NODE_SOURCES describe device nodes to the PRELOADS, as rdma/preload.h explains.
LISTED := $(RDMA_TESTS:%=rdma/%) kverbs/kverbs.sh
PROGRAMS := rdma/peer rdma/stream rdma/disruption rdma/shortage rdma/isolation rdma/cost \
	rdma/events rdma/extended rdma/history rdma/rereg
PRELOADS := rdma/mutate.so rdma/inspect.so
SCRIPTS := run_kselftest.sh
MODULES := kverbs
NODE_SOURCES :=
NATIVE := $(OUT)/native

.DEFAULT_GOAL := all
include $(sort $(wildcard */tests.mk))

PROGRAMS += $(filter-out %.sh,$(LISTED))
SCRIPTS += $(filter %.sh,$(LISTED))
LIBRARY := $(patsubst %.c,$(OUT)/%.o,$(wildcard lib/*.c))

.PHONY: all module native install run_tests list clean help
all: $(PROGRAMS:%=$(OUT)/%) $(PRELOADS:%=$(OUT)/%) $(if $(KDIR),module)

$(OUT)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# The older kind of path also serves the libraries that a library needs.
$(PROGRAMS:%=$(OUT)/%): %: %.o $(LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) $(if $(filter %.so.1,$^), \
		-Wl$(comma)--disable-new-dtags$(comma)-rpath$(comma)'$$ORIGIN/../native' \
		-Wl$(comma)-rpath-link$(comma)$(NATIVE))

preload_support := $(patsubst %.c,$(OUT)/%.o,rdma/preload.c $(NODE_SOURCES))
$(preload_support): TEST_CFLAGS += -fvisibility=hidden -iquote . -I$(TOP)/tools/include -I$(TOP)/include
$(preload_support) $(PRELOADS:%.so=$(OUT)/%.o): TEST_CFLAGS += -fPIC

$(PRELOADS:%=$(OUT)/%): %.so: %.o $(preload_support)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^

$(NATIVE)/%.so.1: native ;
native:
	$(MAKE) -C $(TOP)/tools/lib O=$(NATIVE) PROVIDERS=

# A test module that calls drivers/NAME has that built beside it, so that modpost knows its symbols.
%-interface: MAKEOVERRIDES :=
%-interface:
	+@KVER= MAKE='$(MAKE)' sh $(TOP)/scripts/probe-kernel '$(KDIR)' $(OUT)/modules/$*
	@cp -rsf --no-preserve=mode $(TOP)/drivers/$* $(TOP)/include $(OUT)/modules/$*

# Before Linux 6.13 a module is built beside its sources, hence the links.  Kbuild
# has its own meaning for O and INSTALL_PATH, so our command line is kept from it.
module: MAKEOVERRIDES :=
module:
	@test -f $(KDIR)/Makefile || { \
		echo "No kernel headers in $(KDIR): install linux-headers-$(KVER)," \
		     "or leave the test modules out with KDIR=" >&2; exit 1; }
	@for name in $(MODULES); do \
		mkdir -p $(OUT)/modules/$$name && \
		ln -sf $(CURDIR)/$$name/Kbuild $(CURDIR)/$$name/*.[ch] $(OUT)/modules/$$name || exit; \
	done
	@echo 'obj-m := $(MODULES:%=%/)' >$(OUT)/modules/Kbuild
	$(MAKE) -C $(KDIR) M=$(OUT)/modules $(if $(W),W=$(W)) $(if $(C),C=$(C)) \
		$(MODULE_FLAGS) modules

install: all
	for file in $(PROGRAMS) $(PRELOADS) $$(cd $(OUT) && ls native/*.so.1 2>/dev/null); do \
		install -D $(OUT)/$$file $(INSTALL_PATH)/$$file || exit; \
	done
	for name in $(if $(KDIR),$(MODULES)); do \
		install -D -t $(INSTALL_PATH)/$$name $(OUT)/modules/$$name/*.ko || exit; \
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
	$(RM) -r $(addprefix $(OUT)/,$(wildcard */) modules native install)

help:
	@echo 'all        the programs and the kernel module, under O (default)'
	@echo 'install    copy everything to INSTALL_PATH'
	@echo 'run_tests  run everything on every RDMA device of this machine'
	@echo 'list       name the tests, in the order in which they run'
	@echo 'clean      remove what was built'
	@echo 'KVER or KDIR chooses the kernel; an empty KDIR leaves the module out.'

-include $(wildcard $(OUT)/*/*.d)
