/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel's bit masks, so that userspace can include the hardware layouts. */
#ifndef WEFT_TOOLS_LINUX_BITS_H
#define WEFT_TOOLS_LINUX_BITS_H

#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define GENMASK(high, low) ((2UL << (high)) - (1UL << (low)))
#define GENMASK_ULL(high, low) ((2ULL << (high)) - (1ULL << (low)))

#endif
