/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel's attributes that the hardware layouts use. */
#ifndef WEFT_TOOLS_LINUX_COMPILER_ATTRIBUTES_H
#define WEFT_TOOLS_LINUX_COMPILER_ATTRIBUTES_H

#ifndef __packed
#define __packed __attribute__((__packed__))
#endif

#endif
