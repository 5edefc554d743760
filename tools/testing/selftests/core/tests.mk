# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# KUnit suites, which run when the module is loaded. Distributions' kernels mostly lack KUnit.
ifneq ($(shell grep -s '^CONFIG_KUNIT=[ym]' '$(KDIR)/include/config/auto.conf'),)
MODULES += core
module: core-interface
endif
