// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "gid.h"
#include "runner.h"

#define DEFAULT_TIMEOUT_S 120
#define MAX_OPTIONS 20

enum {
	OPTION_DISRUPTIVE = 256,
	OPTION_EXTENDED,
	OPTION_OF_PROGRAM,
};

static const struct variant_info {
	enum variant bit;
	const char *name;
	enum ibv_qp_type type;
	enum ibv_wr_opcode opcode;
} variants[] = {
	{ 0, "", IBV_QPT_RC, IBV_WR_RDMA_WRITE },
	{ RC_SEND, ".rc_send", IBV_QPT_RC, IBV_WR_SEND },
	{ RC_SEND_IMM, ".rc_send_imm", IBV_QPT_RC, IBV_WR_SEND_WITH_IMM },
	{ RC_WRITE, ".rc_write", IBV_QPT_RC, IBV_WR_RDMA_WRITE },
	{ RC_WRITE_IMM, ".rc_write_imm", IBV_QPT_RC, IBV_WR_RDMA_WRITE_WITH_IMM },
	{ RC_READ, ".rc_read", IBV_QPT_RC, IBV_WR_RDMA_READ },
	{ RC_CMP_SWAP, ".rc_cmp_swap", IBV_QPT_RC, IBV_WR_ATOMIC_CMP_AND_SWP },
	{ RC_FETCH_ADD, ".rc_fetch_add", IBV_QPT_RC, IBV_WR_ATOMIC_FETCH_AND_ADD },
	{ UC_SEND, ".uc_send", IBV_QPT_UC, IBV_WR_SEND },
	{ UC_SEND_IMM, ".uc_send_imm", IBV_QPT_UC, IBV_WR_SEND_WITH_IMM },
	{ UC_WRITE, ".uc_write", IBV_QPT_UC, IBV_WR_RDMA_WRITE },
	{ UC_WRITE_IMM, ".uc_write_imm", IBV_QPT_UC, IBV_WR_RDMA_WRITE_WITH_IMM },
	{ UD_SEND, ".ud_send", IBV_QPT_UD, IBV_WR_SEND },
	{ UD_SEND_IMM, ".ud_send_imm", IBV_QPT_UD, IBV_WR_SEND_WITH_IMM },
};

/* One line of the plan. */
struct job {
	const struct test_case *test;
	const struct test_argument *argument;
	const struct variant_info *variant;
};

static struct {
	const char *device;
	struct target target;
	union ibv_gid address;
	unsigned int variants;
	unsigned long seed;
	bool list;
} settings = {
	.target = { .port = ANY_PORT, .gid_index = ANY_GID },
	.variants = ~0U,
	.seed = 1,
};

static struct ktap_plan plan = { .timeout_s = DEFAULT_TIMEOUT_S };

bool disruption_allowed;

void restrict_variants(unsigned int allowed)
{
	settings.variants = allowed;
}

static void print_help(void)
{
	printf("Usage: %s [OPTION]...\n%s\n\n", program_invocation_short_name, program.purpose);

	for (const struct test_option *option = program.options; option && option->name; option++)
		printf("      --%s %-*s%s\n", option->name, 18 - (int)strlen(option->name),
		       option->argument ?: "", option->help);

	printf("  -d, --device NAME        the RDMA device (default: the first)\n"
	       "  -p, --port NUMBER        its port (default: the first active one)\n"
	       "  -f, --far-port NUMBER    the responders' port, for traffic to cross the link\n"
	       "  -g, --gid-index INDEX    the source GID (default on RoCE: v2, IPv4)\n"
	       "  -a, --address IP         the source GID, by its address\n"
	       "  -c, --case PATTERN       run only the cases that match this shell pattern\n"
	       "  -s, --seed NUMBER        for all random data and choices (default: 1)\n"
	       "  -t, --timeout SECONDS    for each case (default: %d)\n"
	       "      --disruptive         also run cases that take the device from its users\n"
	       "      --extended           post with ibv_wr_*(), and poll with ibv_start_poll()\n"
	       "  -l, --list               list the cases\n"
	       "  -h, --help               show this text\n\n"
	       "The exit status is 0 if no case failed, 1 if one did, and 4 if all were skipped.\n",
	       DEFAULT_TIMEOUT_S);
}

unsigned long parse_number(const char *option, const char *text, unsigned long low,
			   unsigned long high)
{
	unsigned long value;
	char *end;

	errno = 0;
	value = strtoul(text, &end, 0);
	if (errno || end == text || *end || value < low || value > high)
		errx(EXIT_USAGE, "--%s takes a number from %lu to %lu, not '%s'", option, low, high,
		     text);
	return value;
}

static void apply_option(int key)
{
	switch (key) {
	case 'd':
		settings.device = optarg;
		break;
	case 'p':
		settings.target.port = parse_number("port", optarg, 1, UINT8_MAX);
		break;
	case 'f':
		settings.target.far_port = parse_number("far-port", optarg, 1, UINT8_MAX);
		break;
	case 'g':
		settings.target.gid_index = parse_number("gid-index", optarg, 0, UINT8_MAX);
		break;
	case 'a':
		if (!gid_parse(optarg, &settings.address))
			errx(EXIT_USAGE, "--address takes an IPv4 or IPv6 address, not '%s'",
			     optarg);
		settings.target.address = &settings.address;
		break;
	case 'c':
		plan.pattern = optarg;
		break;
	case 's':
		settings.seed = parse_number("seed", optarg, 0, ULONG_MAX);
		break;
	case 't':
		plan.timeout_s = parse_number("timeout", optarg, 1, INT_MAX / 1000);
		break;
	case 'l':
		settings.list = true;
		break;
	case 'h':
		print_help();
		exit(EXIT_SUCCESS);
	case '?':
		errx(EXIT_USAGE, "--help lists the options");
	case OPTION_DISRUPTIVE:
		disruption_allowed = true;
		break;
	case OPTION_EXTENDED:
		extended_verbs = true;
		break;
	default:
		*program.options[key - OPTION_OF_PROGRAM].value = optarg ?: "";
	}
}

static void parse_options(int argc, char **argv)
{
	struct option table[MAX_OPTIONS + 1] = {
		{ "device", required_argument, NULL, 'd' },
		{ "port", required_argument, NULL, 'p' },
		{ "far-port", required_argument, NULL, 'f' },
		{ "gid-index", required_argument, NULL, 'g' },
		{ "address", required_argument, NULL, 'a' },
		{ "case", required_argument, NULL, 'c' },
		{ "seed", required_argument, NULL, 's' },
		{ "timeout", required_argument, NULL, 't' },
		{ "disruptive", no_argument, NULL, OPTION_DISRUPTIVE },
		{ "extended", no_argument, NULL, OPTION_EXTENDED },
		{ "list", no_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
	};
	struct option *slot = table;
	int key;

	while (slot->name)
		slot++;
	for (int i = 0; program.options && program.options[i].name; i++, slot++) {
		check(slot < table + MAX_OPTIONS);
		slot->name = program.options[i].name;
		slot->has_arg = program.options[i].argument ? required_argument : no_argument;
		slot->val = OPTION_OF_PROGRAM + i;
	}

	while ((key = getopt_long(argc, argv, "d:p:f:g:a:c:s:t:lh", table, NULL)) != -1)
		apply_option(key);
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'; --help lists the options",
		     argv[optind]);
	if (settings.target.address && settings.target.gid_index != ANY_GID)
		errx(EXIT_USAGE, "give either --address or --gid-index");
}

/* Having no device is a reason to skip; not having the one asked for is an error. */
static struct ibv_device *find_device(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	for (int i = 0; list && list[i]; i++)
		if (!name || !strcmp(name, ibv_get_device_name(list[i])))
			return list[i];
	if (name)
		errx(EXIT_USAGE, "no RDMA device is called '%s'; ibv_devices lists them", name);
	return NULL;
}

static void plan_variants(const struct test_case *test, const struct test_argument *argument)
{
	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		struct job job = { test, argument, &variants[i] };
		unsigned int bit = job.variant->bit;
		char suffix[80];

		if (test->variants ? !(test->variants & settings.variants & bit) : bit)
			continue;
		snprintf(suffix, sizeof(suffix), "%s%s%s", *argument->name ? "." : "",
			 argument->name, job.variant->name);
		ktap_add(&plan, test->name, suffix, &job, sizeof(job));
	}
}

static void plan_case(const struct test_case *test)
{
	static const struct test_argument none[] = { { "", 0 }, {} };

	for (const struct test_argument *each = test->arguments ?: none; each->name; each++)
		plan_variants(test, each);
}

static void run_job(const char *name, const void *data)
{
	const struct job *job = data;
	struct waiter waiter = {};
	struct rig *rig;

	random_seed(settings.seed);
	if (program.before_case)
		program.before_case(name);

	rig = rig_open(&settings.target, job->variant->type, job->variant->opcode);
	rig->argument = job->argument->value;
	job->test->run(rig);

	doing("clean-up");
	release_all();
	while (pinned_kib() && keep_waiting(&waiter))
		continue;
	check_eq(pinned_kib(), 0);
}

int main(int argc, char **argv)
{
	parse_options(argc, argv);
	if (program.prepare && !settings.list)
		program.prepare();

	plan.run = run_job;
	for (const struct test_case *test = program.cases; test->name; test++)
		plan_case(test);
	if (settings.list)
		return ktap_list(&plan);

	settings.target.device = find_device(settings.device);
	return ktap_run(&plan);
}
