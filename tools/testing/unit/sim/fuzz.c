// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* CASE=NAME weft-sim-fuzz [OPTION]...: libFuzzer makes the random choices of one case. */
#include "log.h"
#include "test.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static const struct unit_test *chosen_test(void)
{
	const char *name = getenv("CASE") ?: "";

	for (const struct unit_suite *suite = unit_suites; suite; suite = suite->next)
		for (const struct unit_test *test = suite->tests; test->name; test++)
			if (!strcmp(name, test->name))
				return test;
	die_usage("CASE must name a case of weft-sim-test");
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const struct unit_test *test;

	if (!test)
		test = chosen_test();
	random_start(1, data, size);
	test->run();
	return 0;
}
