# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# KUnit suites, which run when the module is loaded. Distributions' kernels mostly lack KUnit.
ifneq ($(shell grep -s '^CONFIG_KUNIT=[ym]' '$(KDIR)/include/config/auto.conf'),)
MODULES += core

# weft_core is built beside the test module, only so that modpost knows its symbols.
.PHONY: core-interface
core-interface: MAKEOVERRIDES :=
core-interface:
	+@KVER='$(KVER)' MAKE='$(MAKE)' sh $(TOP)/scripts/probe-kernel '$(KDIR)' $(OUT)/modules/core
	@cp -rsf --no-preserve=mode $(TOP)/drivers/core $(TOP)/include $(OUT)/modules/core

module: core-interface
endif
