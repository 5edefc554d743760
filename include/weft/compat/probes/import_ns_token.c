// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/module.h>

/* Where a namespace is a string, this word is a syntax error. */
MODULE_IMPORT_NS(PROBE);
