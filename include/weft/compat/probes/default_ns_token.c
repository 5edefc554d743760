// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Where the default namespace is a string, the assembler refuses this word. */
#define DEFAULT_SYMBOL_NAMESPACE PROBE
#include <linux/module.h>

int probe;
EXPORT_SYMBOL_GPL(probe);
