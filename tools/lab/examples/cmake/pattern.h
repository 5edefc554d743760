/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef PATTERN_H
#define PATTERN_H

#include <stddef.h>

/* The byte that the message has at this offset. */
unsigned char pattern(size_t offset);

#endif
