// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "control/control.h"
#include "device.h"
#include "fabric/wire_faults.h"
#include "fabric/ib_switch.h"
#include "loop.h"
#include "pci/pci.h"
#include "record.h"
#include "sched.h"

#define LEAST_ROOM 256
#define MAX_FAULT_AMOUNT 1000000
#define DEFAULT_REPLY_DELAY_MS 100

struct client {
	struct watch watch;
	size_t len;
	char line[256];
};

/* Takes the next word from @rest, which is "" once there is none. */
static const char *next_word(char **rest)
{
	return strtok_r(NULL, " \t", rest) ?: "";
}

/* This and each command return NULL, or why they failed. */
static const char *find_ib_port(const char *name, const char *number, struct ib_port **port)
{
	struct ib_node *node = ib_fabric_find(name);
	unsigned int index;

	if (!node)
		return device_find(name) ? "not an InfiniBand device" : "no such device";
	if (!parse_uint(number, node->num_ports, &index) || !index)
		return "no such port";
	*port = &node->ports[index];
	return NULL;
}

static const char *link_switch(const char *name, const char *number, bool up)
{
	struct ib_port *port;
	const char *error = find_ib_port(name, number, &port);

	if (!error)
		ib_port_set_cable(port, up);
	return error;
}

static const char *control_link(char *args)
{
	const char *name = next_word(&args);
	struct device *device = device_find(name);
	const char *number = next_word(&args);
	const char *state = next_word(&args);
	bool up = !strcmp(state, "up");
	unsigned int port;

	if ((!up && strcmp(state, "down")) || *next_word(&args))
		return "usage: link NAME PORT up|down";
	if (!device)
		return link_switch(name, number, up);
	if (!parse_uint(number, UINT8_MAX, &port) || !device->model->set_link(device, port, up))
		return "no such port";
	return NULL;
}

static const char *control_degrade(char *args)
{
	static const char usage[] = "usage: degrade NAME PORT 1x|sdr|1x sdr|none";
	const char *name = next_word(&args);
	const char *number = next_word(&args);
	const char *word = next_word(&args), *error;
	u8 lost_widths = 0, lost_speeds = 0;
	struct ib_port *port;

	do {
		if (!strcasecmp(word, "1x"))
			lost_widths = (u8)~IB_WIDTH_1X;
		else if (!strcasecmp(word, "sdr"))
			lost_speeds = (u8)~IB_SPEED_SDR;
		else if (strcasecmp(word, "none"))
			return usage;
		word = next_word(&args);
	} while (*word);

	error = find_ib_port(name, number, &port);
	if (!error)
		ib_port_degrade(port, lost_widths, lost_speeds);
	return error;
}

static const char *control_move(char *args)
{
	const char *words[4], *error;
	struct ib_port *port, *to;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = next_word(&args);
	if (!*words[3] || *next_word(&args))
		return "usage: move NAME PORT SWITCH PORT";

	error = find_ib_port(words[0], words[1], &port) ?: find_ib_port(words[2], words[3], &to);
	if (error)
		return error;
	if (to->peer || to == port)
		return "that port is taken";
	if (port->peer && port->peer->node->type != IB_NODE_SWITCH)
		return "an adapter keeps its cable; name the adapter's end";
	ib_port_move_cable(port, to);
	return NULL;
}

static bool set_reply_fault(struct reply_faults *faults, const char *setting)
{
	static const char *const keys[NUM_REPLY_FAULTS] = {
		[REPLY_LOST] = "lost=",
		[REPLY_LATE] = "late=",
		[REPLY_DUPLICATED] = "duplicated=",
		[REPLY_MALFORMED] = "malformed=",
	};
	const char *value = strchr(setting, '=');

	if (!value++)
		return false;
	for (int i = 0; i < NUM_REPLY_FAULTS; i++)
		if (!strncasecmp(setting, keys[i], value - setting))
			return parse_uint(value, 100, &faults->percent[i]);
	return !strncasecmp(setting, "delay=", value - setting) &&
	       parse_uint(value, MAX_FAULT_AMOUNT, &faults->delay_ms);
}

static const char *control_replies(char *args)
{
	static const char usage[] =
		"usage: replies NAME PORT [lost|late|duplicated|malformed=PERCENT]... [delay=MS]";
	struct reply_faults faults = { .delay_ms = DEFAULT_REPLY_DELAY_MS };
	const char *name = next_word(&args);
	const char *number = next_word(&args);
	struct ib_port *port;
	const char *error;

	for (const char *word = next_word(&args); *word; word = next_word(&args))
		if (!set_reply_fault(&faults, word))
			return usage;

	error = *number ? find_ib_port(name, number, &port) : usage;
	if (!error)
		port->reply_faults = faults;
	return error;
}

static const char *spoil_wire(char *args, enum wire_fault fault)
{
	char *end;
	double percent = strtod(args, &end);

	if (end == args || *next_word(&end) || !(percent >= 0 && percent <= 100))
		return "it takes a PERCENT, from 0 to 100";
	fault_set(fault, percent / 100);
	return NULL;
}

static const char *control_loss(char *args)
{
	return spoil_wire(args, WIRE_LOSS);
}

static const char *control_duplicate(char *args)
{
	return spoil_wire(args, WIRE_DUPLICATION);
}

static const char *control_reorder(char *args)
{
	return spoil_wire(args, WIRE_REORDERING);
}

static const char *control_corrupt(char *args)
{
	return spoil_wire(args, WIRE_CORRUPTION);
}

static const char *control_garble(char *args)
{
	return spoil_wire(args, WIRE_GARBLING);
}

/* Reads "NAME", or with @amount "NAME NUMBER". */
static const char *find_device(char *args, struct device **device, unsigned int *amount)
{
	const char *name = next_word(&args);

	if (!*name || (amount && !parse_uint(next_word(&args), MAX_FAULT_AMOUNT, amount)) ||
	    *next_word(&args))
		return amount ? "it takes a NAME and a number, up to 1000000" : "it takes a NAME";
	*device = device_find(name);
	return *device ? NULL : "no such device";
}

static const char *control_fatal(char *args)
{
	struct device *device;
	const char *error = find_device(args, &device, NULL);

	if (!error)
		device->model->fail(device);
	return error;
}

static const char *set_present(char *args, bool present)
{
	struct device *device;
	const char *error = find_device(args, &device, NULL);

	if (!error)
		pci_set_present(device->pci, present);
	return error;
}

static const char *control_remove(char *args)
{
	return set_present(args, false);
}

static const char *control_insert(char *args)
{
	return set_present(args, true);
}

static const char *control_mute(char *args)
{
	struct device *device;
	unsigned int count;
	const char *error = find_device(args, &device, &count);

	if (!error)
		device->pci->interrupts_to_lose = count;
	return error;
}

static const char *control_spurious(char *args)
{
	struct device *device;
	const char *error = find_device(args, &device, NULL);

	if (!error)
		pci_msix_raise_all(device->pci);
	return error;
}

static const char *control_refuse(char *args)
{
	struct device *device;
	unsigned int place;
	const char *error = find_device(args, &device, &place);

	if (error || device->model->without_firmware)
		return error ?: "this model has no firmware";
	device->refusal_in = place;
	return NULL;
}

static const char *control_room(char *args)
{
	struct device *device;
	unsigned int count;
	const char *error = find_device(args, &device, &count);

	if (error || device->model->without_firmware)
		return error ?: "this model has no firmware";
	if (count && (count < LEAST_ROOM || count & (count - 1)))
		return "the count must be a power of two from 256 on, or 0";
	device->room = count;
	return NULL;
}

static const char *control_wild(char *args)
{
	struct device *device;
	unsigned int count;
	const char *error = find_device(args, &device, &count);

	if (!error)
		device->wild_entries_due = count;
	return error;
}

static const char *tell_census(int fd, char *args)
{
	struct device *device;
	const char *error = find_device(args, &device, NULL);

	if (!error)
		dprintf(fd, "objects=%" PRIu64 " mapped=%" PRIu64 " refused=%u wild=%u muted=%u\n",
			device->model->count_objects(device), mappings_size(&device->pci->mappings),
			device->refusals, device->wild_entries, device->pci->interrupts_lost);
	return error;
}

static const char *tell_effort(int fd, char *args)
{
	struct device *device;
	const char *error = find_device(args, &device, NULL);

	if (!error)
		dprintf(fd,
			"reads=%" PRIu64 " writes=%" PRIu64 " interrupts=%" PRIu64
			" commands=%" PRIu64 "\n",
			device->effort.reads, device->effort.writes, device->effort.interrupts,
			device->effort.commands);
	return error;
}

static const char *tell_clock(int fd, char *args)
{
	struct timespec busy;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &busy);
	dprintf(fd, "now=%" PRIu64 " busy=%" PRIu64 "\n", time_now(),
		(u64)(busy.tv_sec * NSEC_PER_SEC + busy.tv_nsec));
	return NULL;
}

static const char *inject_into(const char *name, enum device_fault fault, unsigned int amount)
{
	struct device *device = device_find(name);

	if (!device)
		return "no such device";
	if (!device->model->inject || !device->model->inject(device, fault, amount))
		return "this model cannot have that fault";
	return NULL;
}

static const char *inject(char *args, enum device_fault fault, bool has_amount, const char *usage)
{
	const char *name = next_word(&args);
	unsigned int amount = 0;

	if (!*name || (has_amount && !parse_uint(next_word(&args), MAX_FAULT_AMOUNT, &amount)) ||
	    *next_word(&args))
		return usage;
	return inject_into(name, fault, amount);
}

static const char *control_delay(char *args)
{
	return inject(args, FAULT_DELAY, true, "usage: delay NAME MS, up to 1000000");
}

static const char *control_hang(char *args)
{
	return inject(args, FAULT_HANG, false, "usage: hang NAME");
}

static const char *control_restart(char *args)
{
	return inject(args, FAULT_RESTART, false, "usage: restart NAME");
}

static const char *control_miss(char *args)
{
	return inject(args, FAULT_MISS, true, "usage: miss NAME COUNT, up to 1000000");
}

static const char *control_stall(char *args)
{
	return inject(args, FAULT_STALL, false, "usage: stall NAME");
}

static const char *control_vectors(char *args)
{
	return inject(args, FAULT_VECTORS, true, "usage: vectors NAME COUNT");
}

static const char *control_status(char *args)
{
	const char *name = next_word(&args);
	unsigned int status, substatus;

	if (!parse_uint(next_word(&args), UINT8_MAX, &status) ||
	    !parse_uint(next_word(&args), UINT8_MAX, &substatus) || !(status | substatus) ||
	    *next_word(&args))
		return "usage: status NAME STATUS SUBSTATUS, each up to 255 and not both 0";
	return inject_into(name, FAULT_STATUS, status << 8 | substatus);
}

static const char *control_board(char *args)
{
	return inject(args, FAULT_BOARD, true, "usage: board NAME NUMBER");
}

static const char *control_revision(char *args)
{
	return inject(args, FAULT_REVISION, true, "usage: revision NAME NUMBER");
}

static const char *control_mark(char *args)
{
	if (!*args)
		return "usage: mark TEXT";
	record_mark(args);
	return NULL;
}

static const char *control_tolerate(char *args)
{
	struct device *device = device_find(next_word(&args));
	const char *bug = next_word(&args);

	if (!*bug || *next_word(&args))
		return "usage: tolerate NAME BUG|DRIVER|none";
	if (!device)
		return "no such device";
	return violations_tolerate(device, bug) ? NULL : "no such known bug or driver";
}

static const struct {
	const char *name;
	const char *help;
	const char *(*run)(char *args);
	/* Instead, for one that has an answer. */
	const char *(*tell)(int fd, char *args);
} commands[] = {
	{ "link", "NAME PORT up|down: plug or pull a cable", .run = control_link },
	{ "degrade", "NAME PORT 1x|sdr|none: spoil or mend an InfiniBand cable",
	  .run = control_degrade },
	{ "move", "NAME PORT SWITCH PORT: replug the cable's far end there", .run = control_move },
	{ "replies",
	  "NAME PORT [lost|late|duplicated|malformed=PERCENT]... [delay=MS]: spoil replies to SMPs",
	  .run = control_replies },
	{ "loss", "PERCENT: lose packets, except management ones", .run = control_loss },
	{ "duplicate", "PERCENT: deliver those packets twice", .run = control_duplicate },
	{ "reorder", "PERCENT: let others overtake them", .run = control_reorder },
	{ "corrupt", "PERCENT: flip a bit in them, which their CRC shows", .run = control_corrupt },
	{ "garble", "PERCENT: spoil their InfiniBand headers under a good CRC",
	  .run = control_garble },
	{ "fatal", "NAME: kill the device's firmware", .run = control_fatal },
	{ "remove", "NAME: pull the card out of its slot", .run = control_remove },
	{ "insert", "NAME: put it back", .run = control_insert },
	{ "mute", "NAME COUNT: lose that many MSI-X interrupts", .run = control_mute },
	{ "spurious", "NAME: raise each MSI-X vector for no reason", .run = control_spurious },
	{ "wild", "NAME COUNT: write that many queue entries that name nothing",
	  .run = control_wild },
	{ "refuse", "NAME N: fail the Nth firmware command from now", .run = control_refuse },
	{ "room", "NAME COUNT: offer the next driver only so many queues", .run = control_room },
	{ "delay", "NAME MS: make each firmware command take that long", .run = control_delay },
	{ "hang", "NAME: freeze the firmware until it is reset", .run = control_hang },
	{ "restart", "NAME: have the firmware announce a restart, and restart",
	  .run = control_restart },
	{ "miss", "NAME COUNT: overlook that many Ethernet doorbells", .run = control_miss },
	{ "stall", "NAME: stop a queue that sends, until it is replaced", .run = control_stall },
	{ "vectors", "NAME COUNT: offer the next driver only so many, up to 32",
	  .run = control_vectors },
	{ "status", "NAME STATUS SUBSTATUS: fail the next CDMA request so", .run = control_status },
	{ "board", "NAME NUMBER: have the chip report another board", .run = control_board },
	{ "revision", "NAME NUMBER: have the chip report another revision",
	  .run = control_revision },
	{ "census", "NAME: count its objects and mapped bytes, and faults that struck",
	  .tell = tell_census },
	{ "effort", "NAME: count its register accesses, interrupts and commands",
	  .tell = tell_effort },
	{ "clock", "- tell the host's time and the simulator's processor time, in ns",
	  .tell = tell_clock },
	{ "mark", "TEXT: write a mark to the command record", .run = control_mark },
	{ "tolerate", "NAME BUG|DRIVER|none: let known bugs pass from now on, or stop doing so",
	  .run = control_tolerate },
};

const char *control_run(int fd, char *line)
{
	const char *name = next_word(&line);
	bool help = !strcmp(name, "help");

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (help)
			dprintf(fd, "%s %s\n", commands[i].name, commands[i].help);
		else if (!strcmp(name, commands[i].name))
			return commands[i].run ? commands[i].run(line) : commands[i].tell(fd, line);
	}
	return help ? NULL : "unknown command; try help";
}

static void client_ready(struct watch *watch)
{
	struct client *client = container_of(watch, struct client, watch);
	size_t room = sizeof(client->line) - 1 - client->len;
	int fd = watch->fd;
	ssize_t got = read(fd, client->line + client->len, room);
	const char *error;

	if (got < 0 && errno == EAGAIN)
		return;

	if (got > 0 && !memchr(client->line + client->len, '\n', got)) {
		client->len += got;
		if ((size_t)got < room)
			return;
		error = "line too long";
	} else {
		client->line[strcspn(client->line, "\r\n")] = '\0';
		error = control_run(fd, client->line);
	}

	if (error)
		dprintf(fd, "error: %s\n", error);
	else
		dprintf(fd, "ok\n");
	watch_stop(watch);
	close(fd);
	free(client);
}

static void listener_ready(struct watch *listener)
{
	int fd = watch_accept(listener);
	struct client *client;

	if (fd < 0)
		return;
	client = xzalloc(sizeof(*client));
	client->watch.ready = client_ready;
	watch_start(&client->watch, fd);
}

void control_listen(const char *path)
{
	static struct watch listener = { .ready = listener_ready };

	watch_listen(&listener, path);
}
