/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel's hints to the compiler. */
#ifndef WEFT_TOOLS_LINUX_COMPILER_H
#define WEFT_TOOLS_LINUX_COMPILER_H

#define __cold __attribute__((__cold__))
#define noinline __attribute__((__noinline__))
#define fallthrough __attribute__((__fallthrough__))

#endif
