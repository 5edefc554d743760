// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ionic_qps rate-limit GID-INDEX | numbers: what a program can see of the first device's QPs. */
#include <assert.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;

static struct ibv_qp *create(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1 }, .qp_type = type
	};
	struct ibv_qp *qp = ibv_create_qp(pd, &init);

	assert(qp);
	return qp;
}

/* The test looks for these two limits among the commands that the model got. */
static void limit_rate(int gid_index)
{
	struct ibv_qp_rate_limit_attr limit = { .rate_limit = 2500000 };
	struct ibv_qp *qp = create(IBV_QPT_RC);
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.ah_attr = { .is_global = 1, .grh.sgid_index = gid_index, .port_num = 1 },
		.rate_limit = 1000000,
	};

	assert(!ibv_query_gid(context, 1, gid_index, &attr.ah_attr.grh.dgid));
	assert(!ibv_modify_qp(
		qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	assert(ibv_modify_qp_rate_limit(qp, &limit) == EINVAL);

	attr.qp_state = IBV_QPS_RTR;
	assert(!ibv_modify_qp(qp, &attr,
			      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				      IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				      IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	assert(!ibv_modify_qp(qp, &attr,
			      IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				      IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RATE_LIMIT));
	assert(!ibv_modify_qp_rate_limit(qp, &limit));

	limit.max_burst_sz = 1;
	assert(ibv_modify_qp_rate_limit(qp, &limit) == EOPNOTSUPP);
}

/* Goes past two of the numbers that version 1 firmware is not to be given. */
static void print_numbers(void)
{
	for (int i = 0; i < 1030; i++) {
		struct ibv_qp *qp = create(IBV_QPT_RC);

		printf("%u\n", qp->qp_num);
		assert(!ibv_destroy_qp(qp));
	}
}

int main(int argc, char **argv)
{
	context = ibv_open_device(ibv_get_device_list(NULL)[0]);
	pd = ibv_alloc_pd(context);
	cq = ibv_create_cq(context, 16, NULL, NULL, 0);
	assert(argc > 1 && pd && cq);

	if (!strcmp(argv[1], "rate-limit"))
		limit_rate(atoi(argv[2]));
	else
		print_numbers();
	return 0;
}
