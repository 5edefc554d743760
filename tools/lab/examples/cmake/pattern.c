// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "pattern.h"

unsigned char pattern(size_t offset)
{
	return offset % 251;
}
