// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loading the module runs the cases, and logs KTAP. */
#include <linux/kthread.h>
#include <linux/module.h>

#include "test.h"

char *st_device = "";
module_param_named(device, st_device, charp, 0);
MODULE_PARM_DESC(device, "The RDMA device to test (default: the first with a QP0)");

unsigned int st_port = 1;
module_param_named(port, st_port, uint, 0);
MODULE_PARM_DESC(port, "Its port, which must have a link (default: 1)");

static char *only;
module_param(only, charp, 0);
MODULE_PARM_DESC(only, "Run only this case");

static DECLARE_COMPLETION(st_ended);
static bool st_passed;

void st_check_at(const char *file, int line, const char *text, s64 got, s64 want)
{
	if (got == want)
		return;
	st_log("# %s:%d: %s is %lld, not %lld", kbasename(file), line, text, got, want);
	kthread_complete_and_exit(&st_ended, 0);
}

bool st_patient_at(const char *file, int line, const char *text, unsigned long since)
{
	st_check_at(file, line, text, time_before(jiffies, since + ST_PATIENCE), true);
	return true;
}

static int st_thread(void *test_case)
{
	((const struct st_case *)test_case)->run();
	st_check_pools();
	st_passed = true;
	kthread_complete_and_exit(&st_ended, 0);
}

static void st_run(const struct st_case *test_case, unsigned int number)
{
	st_passed = false;
	if (!IS_ERR(kthread_run(st_thread, (void *)test_case, "smi_test")))
		wait_for_completion(&st_ended);
	st_close_all();
	st_mock_remove();
	st_log("%s %u %s", st_passed ? "ok" : "not ok", number, test_case->name);
}

static int __init st_init(void)
{
	const struct st_case *const suites[] = {
		st_call_cases, st_mock_cases, st_fault_cases, st_manager_cases,
	};
	unsigned int count = 0;

	st_log("KTAP version 1");
	for (int i = 0; i < ARRAY_SIZE(suites); i++)
		for (const struct st_case *each = suites[i]; each->name; each++)
			if (only ? !strcmp(only, each->name) : !each->by_name)
				st_run(each, ++count);
	st_log("1..%u", count);
	return count ? 0 : -ENOENT;
}
module_init(st_init);

static void __exit st_exit(void)
{
}
module_exit(st_exit);

MODULE_DESCRIPTION("Selftest for the subnet management interface");
MODULE_LICENSE("Dual BSD/GPL");
