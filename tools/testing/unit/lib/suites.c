// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "unit.h"

struct unit_suite *unit_suites;

void unit_register(struct unit_suite *suite)
{
	struct unit_suite **last = &unit_suites;

	while (*last)
		last = &(*last)->next;
	*last = suite;
}
