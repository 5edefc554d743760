// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Takes each kind of QP through its whole life, so that two drivers' commands can be compared.
 * Every attribute has a value of its own, so that one in the wrong field shows. Nothing is sent.
 *
 * On RoCE the arguments are pairs of a source GID's index and a neighbour's address.
 */
#include <arpa/inet.h>
#include <assert.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_BYTES (4 << 20)

#define ACCESS (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define LOCAL (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define REMOTE (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define RESPONDER (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define REQUESTER (IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
#define MIGRATION (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE)

/* The attributes that take a transport to each state. */
static const struct transport {
	enum ibv_qp_type type;
	int init, rtr, rts;
} transports[] = {
	{ IBV_QPT_RC, LOCAL | IBV_QP_ACCESS_FLAGS, REMOTE | RESPONDER, REQUESTER },
	{ IBV_QPT_UC, LOCAL | IBV_QP_ACCESS_FLAGS, REMOTE, 0 },
	{ IBV_QPT_UD, LOCAL | IBV_QP_QKEY, 0, 0 },
};

static struct ibv_device_attr device;

static struct ibv_qp_attr attr = {
	.port_num = 1,
	.pkey_index = 2,
	.qkey = 0x11223344,
	.qp_access_flags = ACCESS,
	.path_mtu = IBV_MTU_1024,
	.dest_qp_num = 0xabcde,
	.rq_psn = 0x135791,
	.sq_psn = 0x246802,
	.max_dest_rd_atomic = 4,
	.max_rd_atomic = 2,
	.min_rnr_timer = 12,
	.timeout = 14,
	.retry_cnt = 6,
	.rnr_retry = 5,
	.ah_attr.port_num = 1,
	.ah_attr.dlid = 0x321,
	.ah_attr.sl = 3,
	.ah_attr.src_path_bits = 1,
	.ah_attr.is_global = 1,
	.ah_attr.grh.dgid.raw = { 0xfe, 0x80, [8] = 1, 2, 3, 4, 5, 6, 7, 8 },
	.ah_attr.grh.flow_label = 0x12345,
	.ah_attr.grh.traffic_class = 0x67,
	.ah_attr.grh.hop_limit = 9,
	.path_mig_state = IBV_MIG_REARM,
	.alt_port_num = 1,
	.alt_pkey_index = 3,
	.alt_timeout = 17,
	.alt_ah_attr.port_num = 1,
	.alt_ah_attr.dlid = 0x654,
	.alt_ah_attr.sl = 5,
	.alt_ah_attr.static_rate = IBV_RATE_5_GBPS,
	.en_sqd_async_notify = 1,
};

static void move(struct ibv_qp *qp, enum ibv_qp_state state, int mask)
{
	attr.qp_state = state;
	assert(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask));
}

static void live(const struct transport *transport, struct ibv_pd *pd, struct ibv_cq *cq,
		 struct ibv_srq *srq)
{
	static const union ibv_gid group = { .raw = { 0xff, 0x12, 0x40, 0x1b, [15] = 0x42 } };
	struct ibv_qp_init_attr init = {
		.qp_type = transport->type,
		.send_cq = cq,
		.recv_cq = cq,
		.srq = srq,
		.cap.max_send_wr = 20,
		.cap.max_recv_wr = 50,
		.cap.max_send_sge = 5,
		.cap.max_recv_sge = 2,
	};
	struct ibv_qp *qp = ibv_create_qp(pd, &init);
	bool migrates =
		transport->type == IBV_QPT_RC && device.device_cap_flags & IBV_DEVICE_AUTO_PATH_MIG;
	struct ibv_qp_attr now;

	assert(qp);
	move(qp, IBV_QPS_INIT, transport->init);
	move(qp, IBV_QPS_INIT, IBV_QP_PKEY_INDEX);
	move(qp, IBV_QPS_RTR, transport->rtr);
	move(qp, IBV_QPS_RTS, transport->rts | IBV_QP_SQ_PSN | (migrates ? MIGRATION : 0));
	move(qp, IBV_QPS_RTS, 0);
	assert(!ibv_query_qp(qp, &now, IBV_QP_STATE, &init) && now.qp_state == IBV_QPS_RTS);
	if (transport->type == IBV_QPT_UD && device.max_mcast_grp) {
		assert(!ibv_attach_mcast(qp, &group, 0xc042));
		assert(!ibv_detach_mcast(qp, &group, 0xc042));
	}
	move(qp, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY);
	move(qp, IBV_QPS_SQD, 0);
	move(qp, IBV_QPS_RTS, 0);
	move(qp, IBV_QPS_ERR, 0);
	move(qp, IBV_QPS_RESET, 0);
	assert(!ibv_destroy_qp(qp));
}

static void live_on_infiniband(struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_srq_init_attr shared = { .attr.max_wr = 30, .attr.max_sge = 3 };
	struct ibv_srq *srq = ibv_create_srq(pd, &shared);

	assert(!ibv_resize_cq(cq, 1000));
	shared.attr.srq_limit = 7;
	assert(srq && !ibv_modify_srq(srq, &shared.attr, IBV_SRQ_LIMIT));
	assert(!ibv_query_srq(srq, &shared.attr) && shared.attr.srq_limit == 7);

	for (size_t i = 0; i < sizeof(transports) / sizeof(transports[0]); i++)
		live(&transports[i], pd, cq, NULL);
	live(&transports[0], pd, cq, srq);
}

static void live_on_roce(struct ibv_pd *pd, struct ibv_cq *cq, char **paths)
{
	attr.pkey_index = 0;
	for (; *paths; paths += 2) {
		attr.ah_attr.grh.sgid_index = atoi(paths[0]);
		assert(inet_pton(AF_INET6, paths[1], &attr.ah_attr.grh.dgid) == 1);
		assert(ibv_create_ah(pd, &attr.ah_attr));
		live(&transports[0], pd, cq, NULL);
	}
	live(&transports[2], pd, cq, NULL);
	assert(ibv_alloc_mw(pd, IBV_MW_TYPE_1) && ibv_alloc_mw(pd, IBV_MW_TYPE_2));
}

int main(int argc, char **argv)
{
	void *huge = mmap(NULL, HUGE_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	struct ibv_context *context = ibv_open_device(ibv_get_device_list(NULL)[0]);
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_cq *cq = ibv_create_cq(context, 100, NULL, NULL, 0);

	assert(cq && !ibv_query_device(context, &device));
	assert(ibv_reg_mr_iova(pd, huge, HUGE_BYTES, 1 << 30, IBV_ACCESS_LOCAL_WRITE | ACCESS));
	if (argc > 1)
		live_on_roce(pd, cq, argv + 1);
	else
		live_on_infiniband(pd, cq);

	/* The kernel destroys the rest. */
	return ibv_close_device(context);
}
