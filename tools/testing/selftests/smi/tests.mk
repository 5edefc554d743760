# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# It suits only InfiniBand ports, and registers a device of its own, so it is not listed.
SCRIPTS += smi/smi.sh
MODULES += smi

# weft_smi is built beside the test module, only so that modpost knows its symbols' versions.
.PHONY: smi-interface
smi-interface: MAKEOVERRIDES :=
smi-interface:
	+@KVER='$(KVER)' MAKE='$(MAKE)' sh $(TOP)/scripts/probe-kernel '$(KDIR)' $(OUT)/modules/smi
	@cp -rsf --no-preserve=mode $(TOP)/drivers/smi $(TOP)/include $(OUT)/modules/smi

module: smi-interface
