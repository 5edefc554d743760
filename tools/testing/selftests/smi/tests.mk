# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# It suits only InfiniBand ports, and registers a device of its own, so it is not listed.
SCRIPTS += smi/smi.sh
MODULES += smi
module: smi-interface smi-runner
