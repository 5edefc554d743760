// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "check.h"

struct deferred {
	struct deferred *older;
	int (*destroy)(void *object);
	void *object;
	const char *kind;
};

static char step[160];
static struct deferred *newest;

void doing(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(step, sizeof(step), format, args);
	va_end(args);
}

void fail_at(const char *file, int line, const char *format, ...)
{
	char text[320];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	note("%s:%d: %s", file, line, text);
	if (step[0])
		note("at: %s", step);
	exit(VERDICT_FAIL);
}

void check_eq_at(const char *file, int line, const char *text, uint64_t got, uint64_t want)
{
	if (got != want)
		fail_at(file, line, "%s is %jd (%#jx), expected %jd (%#jx)", text, (intmax_t)got,
			(uintmax_t)got, (intmax_t)want, (uintmax_t)want);
}

void check_err_at(const char *file, int line, const char *text, int got, int want)
{
	if (got == -1 && errno)
		got = errno;
	if (got != want)
		fail_at(file, line, "%s: %s, expected %s", text, strerror(got), strerror(want));
}

void *check_ptr_at(const char *file, int line, const char *text, void *object)
{
	if (!object)
		fail_at(file, line, "%s: %s", text, strerror(errno));
	return object;
}

void *zalloc(size_t count, size_t size)
{
	return check_ptr(calloc(count, size));
}

void defer(int (*destroy)(void *object), void *object, const char *kind)
{
	struct deferred *entry = zalloc(1, sizeof(*entry));

	*entry = (struct deferred){ newest, destroy, object, kind };
	newest = entry;
}

static struct deferred **find_deferred(const void *object)
{
	for (struct deferred **link = &newest; *link; link = &(*link)->older)
		if ((*link)->object == object)
			return link;
	fail("%p is not a live object", object);
}

/* Destroy @object now.  If that is refused, it stays due at the end of the case. */
int try_release(void *object)
{
	struct deferred **link = find_deferred(object);
	struct deferred *entry = *link;
	int err = entry->destroy(object);

	if (err)
		return err == -1 ? errno : err;

	*link = entry->older;
	free(entry);
	return 0;
}

void release(void *object)
{
	const char *kind = (*find_deferred(object))->kind;
	int err = try_release(object);

	if (err)
		fail("cannot destroy a %s: %s", kind, strerror(err));
}

void release_all(void)
{
	while (newest)
		release(newest->object);
}

pid_t fork_child(void)
{
	pid_t child = ktap_fork();

	if (!child)
		newest = NULL;
	return child;
}

void await_child(pid_t child)
{
	int status;

	check_eq(waitpid(child, &status, 0), child);
	check_eq(status, 0);
}
