// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* weft-sim-test [SEED [CASE]] */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

#define ROUND_SECONDS 60

/* A process for each case, so that one that crashes or leaks is the one that fails. */
static bool passes(const struct test *test, u64 seed)
{
	int status;

	fflush(stdout);
	if (!fork()) {
		for (unsigned int round = 0; round < test->rounds; round++) {
			alarm(ROUND_SECONDS);
			random_start(seed + round, NULL, 0);
			test->run();
		}
		exit(EXIT_SUCCESS);
	}
	return wait(&status) > 0 && !status;
}

int main(int argc, char **argv)
{
	unsigned int count = 0, failures = 0;
	u64 seed = argc > 1 ? strtoull(argv[1], NULL, 0) : 1;

	puts("KTAP version 1");
	for (const struct test *const *suite = suites; *suite; suite++) {
		for (const struct test *test = *suite; test->name; test++) {
			bool ok;

			if (argc > 2 && strcmp(argv[2], test->name))
				continue;
			ok = passes(test, seed);
			failures += !ok;
			printf("%s %u %s\n", ok ? "ok" : "not ok", ++count, test->name);
		}
	}
	printf("1..%u\n", count);
	return failures || !count ? EXIT_FAILURE : EXIT_SUCCESS;
}
