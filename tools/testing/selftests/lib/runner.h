/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The command line of a selftest, and the rig that each of its cases gets. ktap.h runs them. */
#ifndef SELFTESTS_RUNNER_H
#define SELFTESTS_RUNNER_H

#include "rig.h"

/* A case runs once for each of its variants: a transport and an operation. */
enum variant {
	RC_SEND = 1 << 0,
	RC_SEND_IMM = 1 << 1,
	RC_WRITE = 1 << 2,
	RC_WRITE_IMM = 1 << 3,
	RC_READ = 1 << 4,
	RC_CMP_SWAP = 1 << 5,
	RC_FETCH_ADD = 1 << 6,
	UC_SEND = 1 << 7,
	UC_SEND_IMM = 1 << 8,
	UC_WRITE = 1 << 9,
	UC_WRITE_IMM = 1 << 10,
	UD_SEND = 1 << 11,
	UD_SEND_IMM = 1 << 12,

	SENDS = RC_SEND | UC_SEND | UD_SEND,
	WRITES = RC_WRITE | UC_WRITE,
	ONE_SIDED = RC_WRITE | RC_READ | RC_FETCH_ADD,
	IMMEDIATES = RC_SEND_IMM | RC_WRITE_IMM | UC_SEND_IMM | UC_WRITE_IMM | UD_SEND_IMM,
	ATOMICS = RC_CMP_SWAP | RC_FETCH_ADD,
	/* One for each transport; that of RC needs no receive path. */
	TRANSPORTS = RC_WRITE | UC_SEND | UD_SEND,
};

/* A case that has a list of these runs for each, and finds the value in the rig's argument. */
struct test_argument {
	const char *name;
	int value;
};

struct test_case {
	const char *name;
	void (*run)(struct rig *rig);
	unsigned int variants;
	/* Optional, and ended by an empty entry. */
	const struct test_argument *arguments;
};

#define CASE(function) { .name = #function, .run = function }
#define CASE_FOR(function, mask) { .name = #function, .run = function, .variants = (mask) }
#define CASE_WITH(function, list, mask) { #function, function, mask, list }

/* An option of one program.  @value is set to the argument, or to "" if it takes none. */
struct test_option {
	const char *name;
	const char *argument;
	const char *help;
	const char **value;
};

/**
 * struct test_program - what a test program consists of
 * @purpose: the text for --help
 * @cases: ended by an empty entry
 * @options: optional, and ended by an empty entry
 * @prepare: optional; runs once, after the options are read and before any case
 * @before_case: optional; runs in the process of each case, before the device is opened
 */
struct test_program {
	const char *purpose;
	const struct test_case *cases;
	const struct test_option *options;
	void (*prepare)(void);
	void (*before_case)(const char *name);
};

/* Each program defines this; the runner has main(). */
extern const struct test_program program;

/* Whether the user allows cases that disturb other users of the device. */
extern bool disruption_allowed;

/* Leave out of the plan every variant that is not in @variants.  For use in @prepare. */
void restrict_variants(unsigned int variants);

unsigned long parse_number(const char *option, const char *text, unsigned long low,
			   unsigned long high);

#endif
