/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What new kernels need of sparse, and Debian's 0.6.4 lacks. Only lint-modules includes this. */

#define __typeof_unqual__ __typeof__

/* MODULE_INFO() asserts on the length of a literal, which sparse cannot fold. */
#define __builtin_strlen(literal) (sizeof(literal) - 1)
