# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

WEFT_VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)

ifdef KDIR
KVER ?= $(shell cut -d'"' -f2 '$(KDIR)/include/generated/utsrelease.h' 2>/dev/null)
else
KVER ?= $(shell uname -r)
KDIR := /lib/modules/$(KVER)/build
endif

# Kbuild cannot work in a folder with a space in its path.
ifeq ($(words $(CURDIR)),1)
O ?= build/$(KVER)
else
O ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/weft/modules/$(KVER)
endif
output := $(shell realpath -m -- '$(O)')

# To Kbuild, O= would name the kernel's own build folder.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
MAKEFLAGS += --no-print-directory

dkms_module := weft/$(WEFT_VERSION)
dkms_source := /usr/src/weft-$(WEFT_VERSION)
dkms_files := Makefile Kbuild dkms.conf drivers include scripts/admin scripts/list-drivers \
	scripts/probe-kernel
export PATH := $(PATH):/usr/sbin:/sbin

# These reach the shell as variables, so that they may hold any character.
PREFIX ?= /usr/local
export DESTDIR PREFIX
prefix := "$$DESTDIR$$PREFIX"
udev_rules := "$$DESTDIR"/usr/lib/udev/rules.d

.PHONY: modules install uninstall install-user uninstall-user clean help dkms-ready
.PHONY: install-source install-tools uninstall-tools

# Kbuild before 6.13 writes beside its sources, so it is given links to them.
modules: ## build the modules for the running kernel, or for KVER= or KDIR=
	$(if $(word 2,$(output)),$(error Kbuild cannot build in "$(output)"; give an O= without spaces))
	+@KVER='$(KVER)' MAKE='$(MAKE)' sh scripts/probe-kernel '$(KDIR)' $(output)
	@cp -rsf --no-preserve=mode "$$PWD/Kbuild" "$$PWD/drivers" "$$PWD/include" $(output)
	@$(MAKE) -C '$(KDIR)' M=$(output) WEFT_VERSION=$(WEFT_VERSION) \
		$$(sh scripts/probe-kernel --toolchain '$(KDIR)') \
		WEFT_DRIVERS="$$(sh scripts/list-drivers '$(KDIR)' | xargs)" modules
	@echo "The modules are in $(output)/drivers."

dkms-ready:
	@command -v dkms > /dev/null || { echo "weft: install the package dkms first." >&2; exit 1; }
	@[ "$$(id -u)" = 0 ] || { echo "weft: DKMS needs root; try sudo." >&2; exit 1; }

install-source:
	[ . -ef "$$DESTDIR"$(dkms_source) ] || { rm -rf "$$DESTDIR"$(dkms_source) && \
		mkdir -p "$$DESTDIR"$(dkms_source) && \
		cp -r --parents $(dkms_files) "$$DESTDIR"$(dkms_source); }

# The new modules are built before they replace any that are installed.
install: dkms-ready ## install the modules through DKMS, for the same kernel, and the tools
	@KVER='$(KVER)' sh scripts/probe-kernel '$(KDIR)'
	@$(MAKE) install-source DESTDIR=
	@sh scripts/list-drivers '$(KDIR)' > /dev/null
	dkms build --force $(dkms_module) -k '$(KVER)' --kernelsourcedir '$(abspath $(KDIR))'
	dkms install --force $(dkms_module) -k '$(KVER)'
	@$(MAKE) install-tools

uninstall: dkms-ready uninstall-tools ## give the cards back, and remove all that from every kernel
	-python3 scripts/admin/weftctl release
	[ -z "$$(dkms status $(dkms_module))" ] || dkms remove $(dkms_module) --all
	[ . -ef $(dkms_source) ] || rm -rf $(dkms_source)

install-tools: ## install weftctl and the udev rules alone
	install -D -t $(prefix)/bin scripts/admin/weftctl
	install -D -m 644 -t $(prefix)/share/man/man8 scripts/admin/weftctl.8
	install -D -m 644 -t $(udev_rules) scripts/admin/61-weft.rules

uninstall-tools: ## remove them
	rm -f $(prefix)/bin/weftctl $(prefix)/share/man/man8/weftctl.8 $(udev_rules)/61-weft.rules

# The environment carries the command line down, and copes with an O= that has spaces.
install-user uninstall-user: MAKEOVERRIDES :=

install-user: ## install the libibverbs providers and native libraries, under PREFIX= and DESTDIR=
	@$(MAKE) -f tools/lib/Makefile install O='$(output)/lib'

uninstall-user: ## remove them
	@$(MAKE) -f tools/lib/Makefile uninstall

clean: ## remove the build folder
	rm -rf build

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' $(MAKEFILE_LIST) | expand -t 21
	@echo
	@echo "O= names the build folder. W=1 adds warnings and C=1 runs sparse."
	@echo "RDMA_CORE= names the source of the installed libibverbs, which apt or dnf fetches otherwise."

# These are not part of what DKMS keeps.
-include scripts/lab.mk scripts/package.mk
