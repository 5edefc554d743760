// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Runs the cases when the module is loaded, and reports them in the kernel log as KTAP. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kthread.h>
#include <linux/module.h>

#include "kverbs.h"

static char *device = "";
module_param(device, charp, 0);
MODULE_PARM_DESC(device, "The RDMA device to test (default: the first)");

static char *only = "";
module_param(only, charp, 0);
MODULE_PARM_DESC(only, "Run only the cases whose names begin with this");

static unsigned long long seed = 1;
module_param(seed, ullong, 0);
MODULE_PARM_DESC(seed, "For all random data and choices");

/* In the order of the bits in enum kv_variant. */
static const struct {
	const char *name;
	enum ib_qp_type type;
	enum ib_wr_opcode opcode;
} kv_variants[] = {
	{ "rc_send", IB_QPT_RC, IB_WR_SEND },
	{ "rc_send_imm", IB_QPT_RC, IB_WR_SEND_WITH_IMM },
	{ "rc_write", IB_QPT_RC, IB_WR_RDMA_WRITE },
	{ "rc_write_imm", IB_QPT_RC, IB_WR_RDMA_WRITE_WITH_IMM },
	{ "rc_read", IB_QPT_RC, IB_WR_RDMA_READ },
	{ "rc_cmp_swap", IB_QPT_RC, IB_WR_ATOMIC_CMP_AND_SWP },
	{ "rc_fetch_add", IB_QPT_RC, IB_WR_ATOMIC_FETCH_AND_ADD },
	{ "uc_send", IB_QPT_UC, IB_WR_SEND },
	{ "uc_write_imm", IB_QPT_UC, IB_WR_RDMA_WRITE_WITH_IMM },
	{ "ud_send", IB_QPT_UD, IB_WR_SEND },
	{ "ud_send_imm", IB_QPT_UD, IB_WR_SEND_WITH_IMM },
};

static const struct kv_case *const kv_suites[] = {
	kv_post_cases, kv_cq_cases, kv_mr_cases, kv_rw_cases, kv_ah_cases, kv_cost_cases,
};

struct kv_action {
	struct list_head node;
	int (*destroy)(void *object);
	void *object;
};

struct kv_allocation {
	struct list_head node;
	u64 data[];
};

struct kv_job {
	char name[64];
	const struct kv_case *test_case;
	unsigned int variant;
};

static struct ib_device *kv_device;

void kv_check_at(struct kv_test *t, bool ok, const char *file, int line, const char *format, ...)
{
	struct va_format message = { .fmt = format };
	va_list args;

	if (ok)
		return;

	va_start(args, format);
	message.va = &args;
	pr_info("# %s:%d: %pV\n", kbasename(file), line, &message);
	va_end(args);
	if (t->step[0])
		pr_info("# at: %s\n", t->step);

	t->verdict = KV_FAIL;
	kthread_complete_and_exit(&t->ended, 0);
}

void kv_check_eq_at(struct kv_test *t, const char *file, int line, const char *text, s64 got,
		    s64 want)
{
	kv_check_at(t, got == want, file, line, "%s is %lld, expected %lld", text, got, want);
}

void *kv_check_ptr_at(struct kv_test *t, const char *file, int line, const char *text, void *ptr)
{
	kv_check_at(t, !IS_ERR_OR_NULL(ptr), file, line, "%s: %pe", text, ptr);
	return ptr;
}

void kv_require(struct kv_test *t, bool ok, const char *reason)
{
	if (ok)
		return;

	t->verdict = KV_SKIP;
	t->skip_reason = reason;
	kthread_complete_and_exit(&t->ended, 0);
}

/* Name the step of a loop; it is printed only if a check then fails. */
void kv_doing(struct kv_test *t, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(t->step, sizeof(t->step), format, args);
	va_end(args);
}

/* Zeroed memory that outlives every queue of the case, so a late completion finds it intact. */
void *kv_alloc(struct kv_test *t, size_t size)
{
	struct kv_allocation *allocation = kvzalloc(sizeof(*allocation) + size, GFP_KERNEL);

	kv_check_ptr(t, allocation);
	list_add(&allocation->node, &t->allocations);
	return allocation->data;
}

/* Objects are destroyed in reverse order when the case ends, and that must succeed. */
void kv_defer(struct kv_test *t, int (*destroy)(void *object), void *object)
{
	struct kv_action *action = kmalloc(sizeof(*action), GFP_KERNEL | __GFP_NOFAIL);

	action->destroy = destroy;
	action->object = object;
	list_add(&action->node, &t->actions);
}

static void kv_perform(struct kv_test *t, struct kv_action *action)
{
	int err = action->destroy(action->object);

	if (err) {
		pr_info("# %ps: %pe\n", action->destroy, ERR_PTR(err));
		t->verdict = KV_FAIL;
	}
	list_del(&action->node);
	kfree(action);
}

void kv_release(struct kv_test *t, void *object)
{
	struct kv_action *action;

	list_for_each_entry(action, &t->actions, node) {
		if (action->object == object) {
			kv_perform(t, action);
			return;
		}
	}
	kv_check_msg(t, false, "not a live object");
}

static void kv_clean_up(struct kv_test *t)
{
	struct kv_allocation *allocation, *next;

	while (!list_empty(&t->actions))
		kv_perform(t, list_first_entry(&t->actions, struct kv_action, node));
	list_for_each_entry_safe(allocation, next, &t->allocations, node)
		kvfree(allocation);
}

static int kv_thread(void *data)
{
	struct kv_test *t = data;

	kv_require(t, t->device->kverbs_provider, "the driver has no kernel verbs");
	kv_require(t, !kv_is_atomic(t) || t->device->attrs.atomic_cap != IB_ATOMIC_NONE,
		   "the device has no atomics");
	kv_require(t, !kv_consumes_receive(t) || t->device->attrs.max_recv_sge,
		   "the device has no receive path");
	kv_choose_port(t);
	kv_use_new_pd(t, 0);

	t->test_case->run(t);
	kthread_complete_and_exit(&t->ended, 0);
}

static enum kv_verdict kv_run_job(const struct kv_job *job, unsigned int number)
{
	struct kv_test t = {
		.device = kv_device,
		.test_case = job->test_case,
		.type = kv_variants[job->variant].type,
		.opcode = kv_variants[job->variant].opcode,
		.random = seed,
		.ended = COMPLETION_INITIALIZER_ONSTACK(t.ended),
		.actions = LIST_HEAD_INIT(t.actions),
		.allocations = LIST_HEAD_INIT(t.allocations),
	};

	if (IS_ERR(kthread_run(kv_thread, &t, "kverbs_test")))
		t.verdict = KV_FAIL;
	else
		wait_for_completion(&t.ended);
	kv_clean_up(&t);

	if (t.verdict == KV_SKIP)
		pr_info("ok %u %s # SKIP %s\n", number, job->name, t.skip_reason);
	else
		pr_info("%s %u %s\n", t.verdict == KV_PASS ? "ok" : "not ok", number, job->name);
	return t.verdict;
}

/* Count the chosen variants of @test_case, and run them if there are @totals to add to. */
static unsigned int kv_visit(const struct kv_case *test_case, unsigned int count,
			     unsigned int *totals)
{
	struct kv_job job = { .test_case = test_case };

	if (test_case->by_name && !strstarts(only, test_case->name))
		return count;

	for (job.variant = 0; job.variant < ARRAY_SIZE(kv_variants); job.variant++) {
		snprintf(job.name, sizeof(job.name), "%s.%s", test_case->name,
			 kv_variants[job.variant].name);
		if (!(test_case->variants & BIT(job.variant)) || !strstarts(job.name, only))
			continue;
		count++;
		if (totals)
			totals[kv_run_job(&job, count)]++;
	}
	return count;
}

static unsigned int kv_visit_all(unsigned int *totals)
{
	unsigned int count = 0;

	for (int i = 0; i < ARRAY_SIZE(kv_suites); i++)
		for (const struct kv_case *test_case = kv_suites[i]; test_case->name; test_case++)
			count = kv_visit(test_case, count, totals);
	return count;
}

/* The core holds its device list locked here, so only take a reference and test later. */
static int kv_add_device(struct ib_device *ibdev)
{
	if (!kv_device && (!*device || !strcmp(device, dev_name(&ibdev->dev))) &&
	    ib_device_try_get(ibdev))
		kv_device = ibdev;
	return -EOPNOTSUPP;
}

static struct ib_client kv_client = {
	.name = KBUILD_MODNAME,
	.add = kv_add_device,
	.no_kverbs_req = true,
};

static int __init kv_init(void)
{
	unsigned int totals[KV_VERDICTS] = {};
	unsigned int planned = kv_visit_all(NULL);
	int err;

	if (!planned) {
		pr_err("no case begins with '%s'\n", only);
		return -EINVAL;
	}

	err = ib_register_client(&kv_client);
	if (err)
		return err;
	ib_unregister_client(&kv_client);
	if (!kv_device)
		return -ENODEV;

	pr_info("KTAP version 1\n");
	pr_info("1..%u\n", planned);
	kv_visit_all(totals);
	pr_info("# Totals: pass:%u fail:%u skip:%u\n", totals[KV_PASS], totals[KV_FAIL],
		totals[KV_SKIP]);

	ib_device_put(kv_device);
	return 0;
}
module_init(kv_init);

/* Without an exit function the module could not be removed. */
static void __exit kv_exit(void)
{
}
module_exit(kv_exit);

MODULE_DESCRIPTION("Selftest for the kernel verbs of an RDMA driver");
MODULE_LICENSE("Dual BSD/GPL");
