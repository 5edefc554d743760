# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# "weft-lab exec" sets KDIR to the headers of the guests' kernel.
modules:
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules
