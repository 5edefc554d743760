// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Holds up a device's performance agent in the middle of a request, until well after the device
 * has begun to be removed. A busy host does the same by chance.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_mad.h>

static unsigned int linger_ms = 3000;
module_param(linger_ms, uint, 0);
MODULE_PARM_DESC(linger_ms, "How far into the removal the agent is held");

static bool holding;
module_param(holding, bool, 0444);
MODULE_PARM_DESC(holding, "Whether a request is being held");

static typeof_member(struct ib_device, ops.process_mad) real_agent;
static DECLARE_COMPLETION(removal);

static int slow_agent(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
		      const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		      size_t *out_size, u16 *pkey_index)
{
	if (wc && in->mad_hdr.mgmt_class == IB_MGMT_CLASS_PERF_MGMT &&
	    !completion_done(&removal)) {
		WRITE_ONCE(holding, true);
		wait_for_completion(&removal);
		msleep(linger_ms);
		WRITE_ONCE(holding, false);
	}
	return real_agent(ibdev, flags, port, wc, grh, in, out, out_size, pkey_index);
}

static int slow_agent_add(struct ib_device *ibdev)
{
	if (real_agent || !ibdev->ops.process_mad)
		return -EOPNOTSUPP;
	real_agent = ibdev->ops.process_mad;
	/* A request may come at once, and needs real_agent. */
	smp_store_release(&ibdev->ops.process_mad, slow_agent);
	return 0;
}

static void slow_agent_remove(struct ib_device *ibdev, void *data)
{
	WRITE_ONCE(ibdev->ops.process_mad, real_agent);
	complete_all(&removal);
}

static struct ib_client slow_agent_client = {
	.name = "slow_agent",
	.add = slow_agent_add,
	.remove = slow_agent_remove,
};

/* It has no exit, because nothing tells when the last request has left it. */
static int __init slow_agent_init(void)
{
	return ib_register_client(&slow_agent_client);
}
module_init(slow_agent_init);

MODULE_DESCRIPTION("Hold up an RDMA device's performance agent");
MODULE_LICENSE("Dual BSD/GPL");
