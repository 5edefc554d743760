// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Runs each variant of each case on one RDMA device, when the module is loaded. */
#include <linux/module.h>

#include "kverbs.h"

static char *device = "";
module_param(device, charp, 0);
MODULE_PARM_DESC(device, "The RDMA device to test (default: the first)");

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

static struct ib_device *kv_device;

static void kv_run(void *data)
{
	struct kv_test *t = data;

	kt_require(t->device->kverbs_provider, "the driver has no kernel verbs");
	kt_require(!kv_is_atomic(t) || t->device->attrs.atomic_cap != IB_ATOMIC_NONE,
		   "the device has no atomics");
	kt_require(!kv_consumes_receive(t) || t->device->attrs.max_recv_sge,
		   "the device has no receive path");
	kv_choose_port(t);
	kv_use_new_pd(t, 0);

	t->test_case->run(t);
}

static void kv_run_variants(const struct kv_case *test_case)
{
	for (int i = 0; i < ARRAY_SIZE(kv_variants); i++) {
		struct kv_test t = {
			.device = kv_device,
			.test_case = test_case,
			.type = kv_variants[i].type,
			.opcode = kv_variants[i].opcode,
			.random = seed,
		};
		const struct kt_case variant = {
			.name = test_case->name,
			.variant = kv_variants[i].name,
			.by_name = test_case->by_name,
			.run = kv_run,
			.data = &t,
		};

		if (test_case->variants & BIT(i))
			kt_run_case(&variant);
	}
}

static void kv_run_cases(void)
{
	for (int i = 0; i < ARRAY_SIZE(kv_suites); i++)
		for (const struct kv_case *test_case = kv_suites[i]; test_case->name; test_case++)
			kv_run_variants(test_case);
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
	int err;

	err = ib_register_client(&kv_client);
	if (err)
		return err;
	ib_unregister_client(&kv_client);
	if (!kv_device)
		return -ENODEV;

	err = kt_main(kv_run_cases);
	ib_device_put(kv_device);
	return err;
}
module_init(kv_init);

MODULE_DESCRIPTION("Selftest for the kernel verbs of an RDMA driver");
MODULE_LICENSE("Dual BSD/GPL");
