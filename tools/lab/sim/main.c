// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* weft-sim: models of RDMA adapters for QEMU guests, and the fabric between them. */
#include <getopt.h>
#include <malloc.h>
#include <stdio.h>

#include "control/control.h"
#include "device.h"
#include "fabric/capture.h"
#include "fabric/ib_switch.h"
#include "fabric/nic.h"
#include "log.h"
#include "loop.h"
#include "model.h"
#include "record.h"

static const char usage[] =
	"usage: weft-sim [OPTION]...\n"
	"  --device MODEL,name=NAME,socket=PATH[,tolerate=BUG+BUG][,fences=FILE]\n"
	"                            serve an adapter to QEMU's vfio-user-pci\n"
	"  --nic BRIDGE,socket=PATH  join QEMU's -netdev stream to an Ethernet bridge\n"
	"  --cable A-B               join InfiniBand switches A and B, numbered from 0\n"
	"  --control SOCKET          take commands there; \"help\" lists them\n"
	"  --commands FILE           record firmware commands, as lines of JSON\n"
	"  --pcap FILE               capture packets\n"
	"  --last-packets FILE       capture the start of the last packets, on exit\n";

/* Returns what follows @key in @setting, or NULL if it is another setting or has no value. */
static char *setting_value(char *setting, const char *key)
{
	size_t len = strlen(key);

	return setting && !strncmp(setting, key, len) && setting[len] ? setting + len : NULL;
}

static const struct model *find_model(const char *name)
{
	const struct model *model = model_find(name);
	char *known;
	size_t len;
	FILE *list;

	if (model)
		return model;

	list = open_memstream(&known, &len);
	if (!list)
		die("out of memory");
	SLIST_FOREACH(model, &models, entry)
		fprintf(list, " %s", model->name);
	fclose(list);
	die_usage("unknown model '%s'; the models are:%s", name, known);
}

static void tolerate(struct device *device, char *names)
{
	while (names) {
		const char *name = strsep(&names, "+");

		if (!violations_tolerate(device, name))
			die_usage("%s has no known bug or driver named '%s'", device->model->name,
				  name);
	}
}

static void add_device(char *spec)
{
	static unsigned int count;
	struct device settings = { .model = find_model(strsep(&spec, ",")), .index = count++ };

	while (spec) {
		char *setting = strsep(&spec, ",");
		char *name = setting_value(setting, "name=");
		char *socket = setting_value(setting, "socket=");
		char *bugs = setting_value(setting, "tolerate=");
		char *fences = setting_value(setting, "fences=");

		if (name)
			settings.name = name;
		else if (socket)
			settings.socket = socket;
		else if (bugs)
			tolerate(&settings, bugs);
		else if (fences)
			settings.fences = fences;
		else
			die_usage("--device takes name=, socket=, tolerate= and fences=, not '%s'",
				  setting);
	}

	if (!settings.name || !settings.socket)
		die_usage("--device needs name= and socket=");
	if (device_find(settings.name))
		die_usage("two devices are named '%s'", settings.name);
	settings.model->create(&settings);
	meter_register(&device_newest()->meter, settings.name);
}

static void add_nic(char *spec)
{
	const char *bridge = strsep(&spec, ",");
	const char *socket = setting_value(spec, "socket=");

	if (!*bridge || !socket)
		die_usage("--nic takes BRIDGE,socket=PATH");
	nic_create(bridge, socket);
}

static void add_cable(char *spec)
{
	const char *first = strsep(&spec, "-");
	unsigned int from, to;

	if (!spec || !parse_uint(first, IB_MAX_SWITCHES - 1, &from) ||
	    !parse_uint(spec, IB_MAX_SWITCHES - 1, &to))
		die_usage("--cable takes A-B, two switches from 0 to %d", IB_MAX_SWITCHES - 1);
	ib_fabric_add_cable(from, to);
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "nic", required_argument, NULL, 'n' },
		{ "cable", required_argument, NULL, 'b' },
		{ "control", required_argument, NULL, 'c' },
		{ "commands", required_argument, NULL, 'r' },
		{ "pcap", required_argument, NULL, 'p' },
		{ "last-packets", required_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'd':
			add_device(optarg);
			break;
		case 'n':
			add_nic(optarg);
			break;
		case 'b':
			add_cable(optarg);
			break;
		case 'c':
			control_listen(optarg);
			break;
		case 'r':
			record_open(optarg);
			break;
		case 'p':
			capture_open(optarg);
			break;
		case 'l':
			capture_keep_last(optarg);
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			fputs(usage, stderr);
			exit(EXIT_USAGE);
		}
	}
	if (optind < argc)
		die_usage("unexpected argument '%s'; try --help", argv[optind]);
}

int main(int argc, char **argv)
{
	/* Packets come and go in bursts. Returning their memory each time would cost page faults. */
	mallopt(M_TRIM_THRESHOLD, 64 * 1024 * 1024);

	loop_init();
	parse_options(argc, argv);
	ib_fabric_build();

	puts("ready");
	fflush(stdout);
	loop_run();

	capture_close();
	meters_report();
	return device_any_violation() ? EXIT_VIOLATION : EXIT_SUCCESS;
}
