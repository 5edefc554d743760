// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lab.h"

#define LINE_SIZE 256

static pid_t link_fault_owner;

static int adapter_node(const struct rig *rig)
{
	const char *node = getenv("WEFT_NODE"), *first = getenv("WEFT_DEVICE");

	if (!node || !first || strcmp(first, ibv_get_device_name(rig->target->device)))
		skip("only the first adapter of a lab guest can be given a fault");
	return atoi(node);
}

/*
 * Does what weft-fault does, which a debug kernel takes a second to start. Returns whether the lab
 * agreed. @answer, of LINE_SIZE, receives the last line before that.
 */
__printf(2, 3) static bool ask(char *answer, const char *format, ...)
{
	static const struct sockaddr_un address = { AF_UNIX, "/run/weft/lab" };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char line[LINE_SIZE], text[LINE_SIZE] = "";
	va_list args;
	FILE *lab;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);

	check_ok(connect(fd, (const struct sockaddr *)&address, sizeof(address)));
	check(dprintf(fd, "fault %s\n", line) > 0);
	lab = check_ptr(fdopen(fd, "r"));
	while (fgets(line, sizeof(line), lab)) {
		if (answer)
			strcpy(answer, text);
		line[strcspn(line, "\n")] = '\0';
		strcpy(text, line);
	}
	fclose(lab);

	if (strcmp(text, "ok"))
		note("weft-fault: %s", text);
	return !strcmp(text, "ok");
}

void lab_inject(const struct rig *rig, const char *fault, const char *arguments)
{
	check(ask(NULL, "%s node%d.0 %s", fault, adapter_node(rig), arguments));
}

static void clear_link_fault(int status, void *fault)
{
	if (getpid() == link_fault_owner)
		ask(NULL, "%s 0", (const char *)fault);
}

void lab_link_fault(const char *fault, unsigned int percent)
{
	if (!getenv("WEFT_NODE"))
		skip("only the lab's links can be given a fault");
	link_fault_owner = getpid();
	if (percent)
		on_exit(clear_link_fault, (void *)fault);
	check(ask(NULL, "%s %u", fault, percent));
}

struct census lab_census(const struct rig *rig)
{
	char answer[LINE_SIZE] = "";
	struct census census;
	int fields;

	check(ask(answer, "census node%d.0", adapter_node(rig)));
	fields = sscanf(answer, "objects=%ju mapped=%ju refused=%ju wild=%ju muted=%ju",
			&census.objects, &census.mapped, &census.refused, &census.wild,
			&census.muted);
	check_eq(fields, sizeof(census) / sizeof(census.objects));
	return census;
}

/* Management datagrams come and go, and a dead process's files are closed in the background. */
void lab_await_baseline(const struct rig *rig, struct census before)
{
	uint64_t deadline = now_ms() + WAIT_TIMEOUT_MS;
	struct census now;

	do
		now = lab_census(rig);
	while ((now.objects > before.objects || now.mapped > before.mapped) && now_ms() < deadline);
	if (now.objects > before.objects || now.mapped > before.mapped)
		fail("the device had %ju objects and %ju bytes mapped, and now has %ju and %ju",
		     before.objects, before.mapped, now.objects, now.mapped);
}
