// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* weft-NAME-test [--list | SEED [PATTERN]] */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ktap.h"
#include "unit.h"

#define CASE_TIMEOUT_S 300

static uint64_t first_seed = 1;

static void run_rounds(const char *name, const void *data)
{
	const struct unit_test *test = data;

	if (!test->rounds)
		errx(VERDICT_FAIL, "%s has no rounds", name);
	for (unsigned int round = 0; round < test->rounds; round++) {
		unit_setup(first_seed + round);
		test->run();
	}
}

static bool parse_seed(const char *text)
{
	char *end;

	errno = 0;
	first_seed = strtoull(text, &end, 0);
	return !errno && end != text && !*end;
}

int main(int argc, char **argv)
{
	static struct ktap_plan plan = { .timeout_s = CASE_TIMEOUT_S, .run = run_rounds };
	bool list = argc == 2 && !strcmp(argv[1], "--list");

	if (argc > 3 || (argc > 1 && !list && !parse_seed(argv[1])))
		errx(EXIT_USAGE, "the arguments are --list, or SEED [PATTERN]");
	if (argc == 3)
		plan.pattern = argv[2];

	for (const struct unit_suite *suite = unit_suites; suite; suite = suite->next)
		for (const struct unit_test *test = suite->tests; test->name; test++)
			ktap_add(&plan, test->name, "", test, sizeof(*test));
	return list ? ktap_list(&plan) : ktap_run(&plan);
}
