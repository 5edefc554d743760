# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make [O=OUTDIR] [RDMA_CORE=SOURCE] [W=1]	build the libraries; W=1 makes warnings errors
# make PROVIDERS=				only the native ones, which need no rdma-core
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

# Each family has a folder here. It holds a libibverbs provider if it has an exports.map, in it or
# in provider/, and a native library for each libNAME.map in it or one level down.
found = $(shell cd '$(here)' && ls -d $(1) 2>/dev/null)
PROVIDERS ?= $(foreach map,$(call found,*/exports.map */provider/exports.map), \
	$(firstword $(subst /, ,$(map))))
LIBRARIES := $(patsubst %.map,%,$(call found,*/lib*.map */*/lib*.map))
export PROVIDERS LIBRARIES

.PHONY: all install uninstall

all:
	@mkdir -p "$$O"
	@[ -z "$$PROVIDERS" ] || sh $(here)verbs/configure "$$O"
	@for name in tools include; do \
		ln -sfnT "$$(realpath $(here)../../$$name)" "$$O/$$name" || exit; \
	done
	@$(MAKE) -C "$$O" -f tools/lib/rules.mk

install: all
	@sh $(here)install install

uninstall:
	@sh $(here)install uninstall
