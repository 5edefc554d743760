/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel's static_assert(), whose message is optional. */
#ifndef WEFT_TOOLS_LINUX_BUILD_BUG_H
#define WEFT_TOOLS_LINUX_BUILD_BUG_H

#include <assert.h>
#include <stddef.h>

#undef static_assert
#define static_assert(condition, ...) _Static_assert(condition, #condition)

#endif
