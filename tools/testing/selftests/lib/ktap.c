// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <err.h>
#include <fnmatch.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ktap.h"

#define SKIP_REASON_SIZE 160
#define KILL_TIMEOUT_S 15

struct ktap_case {
	char *name;
	void *data;
};

/* Shared between the runner and the process of the case. */
static char *skip_reason;

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs("# ", stdout);
	vprintf(format, args);
	putchar('\n');
	va_end(args);
}

void skip(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(skip_reason, SKIP_REASON_SIZE, format, args);
	va_end(args);
	exit(VERDICT_SKIP);
}

void ktap_add(struct ktap_plan *plan, const char *name, const char *suffix, const void *data,
	      size_t size)
{
	struct ktap_case test;

	if (asprintf(&test.name, "%s%s", name, suffix) < 0)
		err(VERDICT_FAIL, "cannot plan %s", name);
	if (plan->pattern && fnmatch(plan->pattern, test.name, 0) && strcmp(plan->pattern, name)) {
		free(test.name);
		return;
	}

	test.data = malloc(size);
	plan->cases = reallocarray(plan->cases, plan->count + 1, sizeof(test));
	if (!test.data || !plan->cases)
		err(VERDICT_FAIL, "cannot plan %s", name);
	memcpy(test.data, data, size);
	plan->cases[plan->count++] = test;
}

static void require_cases(const struct ktap_plan *plan)
{
	if (!plan->count)
		errx(EXIT_USAGE, "no case matches '%s'; --list shows them", plan->pattern ?: "*");
}

int ktap_list(const struct ktap_plan *plan)
{
	require_cases(plan);
	for (unsigned int i = 0; i < plan->count; i++)
		puts(plan->cases[i].name);
	return EXIT_SUCCESS;
}

pid_t ktap_fork(void)
{
	pid_t parent = getpid(), child = fork();

	if (child < 0)
		err(VERDICT_FAIL, "fork");
	if (child)
		return child;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* A parent that ended before the request sends no signal. */
	if (getppid() != parent)
		_exit(VERDICT_FAIL);
	return 0;
}

static bool ends_within(pid_t pid, int seconds)
{
	struct pollfd process = { .fd = syscall(SYS_pidfd_open, pid, 0), .events = POLLIN };
	int ready;

	if (process.fd < 0)
		err(VERDICT_FAIL, "pidfd_open");
	ready = poll(&process, 1, seconds * 1000);
	if (ready < 0)
		err(VERDICT_FAIL, "poll");
	close(process.fd);
	return ready;
}

static enum verdict await_case(pid_t pid, int timeout_s)
{
	int status;

	if (!ends_within(pid, timeout_s)) {
		note("timed out after %d s", timeout_s);
		kill(pid, SIGKILL);
		/* It may be stuck in a driver, and the other cases still deserve a result. */
		if (ends_within(pid, KILL_TIMEOUT_S))
			waitpid(pid, NULL, 0);
		return VERDICT_FAIL;
	}

	if (waitpid(pid, &status, 0) != pid)
		err(VERDICT_FAIL, "waitpid");
	if (WIFSIGNALED(status)) {
		note("ended by a signal: %s", strsignal(WTERMSIG(status)));
		return VERDICT_FAIL;
	}
	if (WEXITSTATUS(status) == VERDICT_SKIP)
		return VERDICT_SKIP;
	return WEXITSTATUS(status) ? VERDICT_FAIL : VERDICT_PASS;
}

static enum verdict run_case(const struct ktap_plan *plan, const struct ktap_case *test)
{
	pid_t pid;

	skip_reason[0] = '\0';
	pid = ktap_fork();
	if (!pid) {
		plan->run(test->name, test->data);
		exit(VERDICT_PASS);
	}
	return await_case(pid, plan->timeout_s);
}

int ktap_run(const struct ktap_plan *plan)
{
	unsigned int totals[VERDICT_SKIP + 1] = {};

	require_cases(plan);
	skip_reason = mmap(NULL, SKIP_REASON_SIZE, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (skip_reason == MAP_FAILED)
		err(VERDICT_FAIL, "mmap");

	/* Output still in the buffer at a fork would be printed twice. */
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("KTAP version 1\n1..%u\n", plan->count);
	for (unsigned int i = 0; i < plan->count; i++) {
		const struct ktap_case *test = &plan->cases[i];
		enum verdict verdict = run_case(plan, test);

		totals[verdict]++;
		printf("%s %u %s", verdict == VERDICT_FAIL ? "not ok" : "ok", i + 1, test->name);
		if (verdict == VERDICT_SKIP)
			printf(" # SKIP %s", skip_reason);
		putchar('\n');
	}
	note("Totals: pass:%u fail:%u skip:%u", totals[VERDICT_PASS], totals[VERDICT_FAIL],
	     totals[VERDICT_SKIP]);

	if (totals[VERDICT_FAIL])
		return VERDICT_FAIL;
	return totals[VERDICT_PASS] ? VERDICT_PASS : VERDICT_SKIP;
}
