// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdarg.h>
#include <stdio.h>

#include "log.h"

static __printf(2, 0) void log_write(const char *prefix, const char *format, va_list args)
{
	char text[512];

	/* One write for the line, so that a reader who follows the log never sees half of it. */
	vsnprintf(text, sizeof(text), format, args);
	fprintf(stderr, "%s%s\n", prefix, text);
}

void log_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_write("", format, args);
	va_end(args);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_write("weft-sim: ", format, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

void die_usage(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_write("weft-sim: ", format, args);
	va_end(args);
	exit(EXIT_USAGE);
}
