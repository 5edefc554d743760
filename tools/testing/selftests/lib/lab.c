// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lab.h"

#define COMMAND_SIZE 128

static pid_t spoiler;

static int adapter_node(const struct rig *rig)
{
	const char *node = getenv("WEFT_NODE"), *first = getenv("WEFT_DEVICE");

	if (!node || !first || strcmp(first, ibv_get_device_name(rig->context->device)))
		skip("only the first adapter of a lab guest can be given a fault");
	return atoi(node);
}

void lab_inject(const struct rig *rig, const char *fault, const char *arguments)
{
	char command[COMMAND_SIZE];

	snprintf(command, sizeof(command), "exec weft-fault %s node%d.0 %s", fault,
		 adapter_node(rig), arguments);
	check_eq(system(command), 0);
}

static int set_wire(const char *fault, unsigned int percent)
{
	char command[COMMAND_SIZE];

	snprintf(command, sizeof(command), "exec weft-fault %s %u", fault, percent);
	return system(command);
}

static void mend_wire(int status, void *fault)
{
	if (getpid() == spoiler)
		set_wire(fault, 0);
}

void lab_spoil_wire(const char *fault, unsigned int percent)
{
	if (!getenv("WEFT_NODE"))
		skip("only the lab's links can be given a fault");
	spoiler = getpid();
	if (percent)
		on_exit(mend_wire, (void *)fault);
	check_eq(set_wire(fault, percent), 0);
}

struct census lab_census(const struct rig *rig)
{
	char command[COMMAND_SIZE];
	struct census census;
	FILE *answer;
	int fields;

	snprintf(command, sizeof(command), "exec weft-fault census node%d.0", adapter_node(rig));
	answer = check_ptr(popen(command, "r"));
	fields = fscanf(answer, "objects=%ju mapped=%ju refused=%ju wild=%ju muted=%ju",
			&census.objects, &census.mapped, &census.refused, &census.wild,
			&census.muted);
	check_eq(pclose(answer), 0);
	check_eq(fields, sizeof(census) / sizeof(census.objects));
	return census;
}

/* Management datagrams come and go, and a dead process's files are closed in the background. */
void lab_await_baseline(const struct rig *rig, struct census before)
{
	uint64_t deadline = now_ms() + PATIENCE_MS;
	struct census now;

	do
		now = lab_census(rig);
	while ((now.objects > before.objects || now.mapped > before.mapped) && now_ms() < deadline);
	if (now.objects > before.objects || now.mapped > before.mapped)
		fail("the device had %ju objects and %ju bytes mapped, and now has %ju and %ju",
		     before.objects, before.mapped, now.objects, now.mapped);
}
