// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>

#include "log.h"
#include "util.h"

void *xmalloc(size_t size)
{
	void *mem = malloc(size);

	if (!mem)
		die("out of memory");
	return mem;
}

void *xzalloc(size_t size)
{
	void *mem = calloc(1, size);

	if (!mem)
		die("out of memory");
	return mem;
}

bool parse_uint(const char *text, unsigned int limit, unsigned int *value)
{
	unsigned long number;
	char *end;

	if (!isdigit((unsigned char)*text))
		return false;
	number = strtoul(text, &end, 10);
	if (*end || number > limit)
		return false;
	*value = number;
	return true;
}
