/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel's accessors for a field that is described by its mask. */
#ifndef WEFT_TOOLS_LINUX_BITFIELD_H
#define WEFT_TOOLS_LINUX_BITFIELD_H

#include <linux/bits.h>

#define FIELD_MAX(mask) ((mask) >> __builtin_ctzll(mask))
#define FIELD_GET(mask, word) (((word) & (mask)) >> __builtin_ctzll(mask))
#define FIELD_PREP(mask, value) (((typeof(mask))(value) << __builtin_ctzll(mask)) & (mask))

#endif
