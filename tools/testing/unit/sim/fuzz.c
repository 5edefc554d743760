// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* CASE=NAME weft-sim-fuzz [OPTION]...: libFuzzer makes the random choices of one case. */
#include "log.h"
#include "test.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static const struct test *chosen_test(void)
{
	const char *name = getenv("CASE") ?: "";

	for (const struct test *const *suite = suites; *suite; suite++)
		for (const struct test *test = *suite; test->name; test++)
			if (!strcmp(name, test->name))
				return test;
	die_usage("CASE must name a case of weft-sim-test");
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const struct test *test;

	test = test ?: chosen_test();
	random_start(1, data, size);
	test->run();
	return 0;
}
