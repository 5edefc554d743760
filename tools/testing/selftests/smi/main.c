// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Runs the cases on one port, when the module is loaded. */
#include <linux/module.h>

#include "test.h"

char *st_device = "";
module_param_named(device, st_device, charp, 0);
MODULE_PARM_DESC(device, "The RDMA device to test (default: the first with a QP0)");

char *st_peer = "";
module_param_named(peer, st_peer, charp, 0);
MODULE_PARM_DESC(peer, "For the opa_ cases, the device of this host that it is cabled to");

unsigned int st_port = 1;
module_param_named(port, st_port, uint, 0);
MODULE_PARM_DESC(port, "Its port, which must have a link (default: 1)");

static int st_clean_up(void *unused)
{
	st_close_all();
	st_mock_remove();
	return 0;
}

static void st_run(void *data)
{
	const struct st_case *test_case = data;

	kt_defer(st_clean_up, NULL);
	test_case->run();
	st_check_pools();
}

static void st_run_cases(void)
{
	static const struct st_case *const suites[] = {
		st_call_cases, st_mock_cases, st_fault_cases, st_manager_cases, st_opa_cases,
	};

	for (int i = 0; i < ARRAY_SIZE(suites); i++) {
		for (const struct st_case *each = suites[i]; each->name; each++) {
			const struct kt_case test_case = {
				.name = each->name,
				.by_name = each->by_name,
				.run = st_run,
				.data = (void *)each,
			};

			kt_run_case(&test_case);
		}
	}
}

static int __init st_init(void)
{
	return kt_main(st_run_cases);
}
module_init(st_init);

MODULE_DESCRIPTION("Selftest for the subnet management interface");
MODULE_LICENSE("Dual BSD/GPL");
