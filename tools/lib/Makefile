# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make [O=OUTDIR] [RDMA_CORE=SOURCE] [W=1]	build the libraries; W=1 makes warnings errors
# make install | uninstall [DESTDIR=DIR] [PREFIX=DIR] [LIBDIR=DIR]
#
# Make cannot name a file with a space in its path. So paths reach the shell as variables, and
# rules.mk runs in OUTDIR, where links give the sources short names.

here := $(dir $(lastword $(MAKEFILE_LIST)))

O ?= $(here)../../build/lib
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
export O RDMA_CORE CC DESTDIR PREFIX LIBDIR
MAKEFLAGS += --no-print-directory

PROVIDERS := ionic
export PROVIDERS

.PHONY: all install uninstall

all:
	@mkdir -p "$$O"
	@sh $(here)verbs/configure "$$O"
	@for name in tools include; do \
		ln -sfnT "$$(realpath $(here)../../$$name)" "$$O/$$name" || exit; \
	done
	@$(MAKE) -C "$$O" -f tools/lib/rules.mk $(GOAL)

install: all
	@sh $(here)verbs/install install $(PROVIDERS)

uninstall:
	@sh $(here)verbs/install uninstall $(PROVIDERS)
