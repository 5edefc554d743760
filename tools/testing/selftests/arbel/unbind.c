// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "runner.h"
#include "unbind.h"

static void unbind_with_context_open(struct rig *rig)
{
	unbind_while_open(rig, "weft_arbel");
}

static const struct test_case cases[] = {
	CASE(unbind_with_context_open),
	{},
};

const struct test_program program = {
	.purpose = "weft_arbel lets go of a device that a program still has open.",
	.cases = cases,
	.prepare = unbind_prepare,
};
