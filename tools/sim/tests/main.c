// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* weft-sim-test [SEED [CASE]] */
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/test.h"

#define ROUND_SECONDS 60

static u64 seed, random_state;

u64 random_u64(void)
{
	return random_next(&random_state);
}

void random_fill(void *buf, size_t len)
{
	for (size_t done = 0; done < len; done += sizeof(u64)) {
		u64 word = random_u64();

		memcpy((u8 *)buf + done, &word, min(len - done, sizeof(word)));
	}
}

void run_for(u64 ns)
{
	u64 end = time_now() + ns;

	for (bool busy; (busy = work_run(1)) || time_now() < end;) {
		/* Work takes a moment, so that packets arrive while a long job is half done. */
		u64 until = busy ? min(time_now() + random_below(4), end) : end;

		time_advance(min(time_next_deadline(), until));
	}
}

void test_fail(const char *file, int line, const char *condition, u64 left, u64 right)
{
	printf("# %s:%d: with seed %" PRIu64 ", expected %s, got %" PRIu64 " and %" PRIu64 "\n",
	       file, line, seed, condition, left, right);
	fflush(stdout);
	_exit(EXIT_FAILURE);
}

/* A process for each case, so that one that crashes or leaks is the one that fails. */
static bool passes(const struct test *test)
{
	int status;

	fflush(stdout);
	if (!fork()) {
		for (unsigned int round = 0; round < test->rounds; round++, seed++) {
			alarm(ROUND_SECONDS);
			random_state = seed;
			test->run();
		}
		exit(EXIT_SUCCESS);
	}
	return wait(&status) > 0 && !status;
}

int main(int argc, char **argv)
{
	const struct test *const suites[] = {
		core_tests,	    transport_tests,   fabric_tests,	      roce_tests,
		arbel_tests,	    ionic_rdma_tests,  ionic_violation_tests, ionic_net_tests,
		cdma_request_tests, cdma_queue_tests,  cdma_command_tests,    hfi_chip_tests,
		hfi_send_tests,	    hfi_receive_tests, fault_tests,
	};
	unsigned int count = 0, failures = 0;

	seed = argc > 1 ? strtoull(argv[1], NULL, 0) : 1;
	puts("KTAP version 1");
	for (size_t i = 0; i < ARRAY_SIZE(suites); i++) {
		for (const struct test *test = suites[i]; test->name; test++) {
			bool ok;

			if (argc > 2 && strcmp(argv[2], test->name))
				continue;
			ok = passes(test);
			failures += !ok;
			printf("%s %u %s\n", ok ? "ok" : "not ok", ++count, test->name);
		}
	}
	printf("1..%u\n", count);
	return failures || !count ? EXIT_FAILURE : EXIT_SUCCESS;
}
