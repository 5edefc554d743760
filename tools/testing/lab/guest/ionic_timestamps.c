// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ionic_timestamps DEVICE GID-INDEX PTP-DEVICE: completions must tell the time of that clock. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define NSEC_PER_SEC 1000000000ULL
#define NSEC_PER_MSEC 1000000ULL
#define FD_TO_CLOCK(fd) (~(clockid_t)(fd) * 8 | 3)

static struct ibv_device_attr_ex device;
static struct ibv_cq_ex *cq;
static struct ibv_qp *qp;
static struct ibv_mr *mr;
static clockid_t ptp;
static char buffers[2][1000];

struct stamp {
	uint64_t ticks, time;
};

static uint64_t now(void)
{
	struct timespec time;

	assert(!clock_gettime(ptp, &time));
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static void connect_to_itself(int gid_index)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.ah_attr = { .is_global = 1,
			     .grh = { .sgid_index = gid_index, .hop_limit = 1 },
			     .port_num = 1 },
	};

	assert(!ibv_query_gid(qp->context, 1, gid_index, &attr.ah_attr.grh.dgid));
	assert(!ibv_modify_qp(
		qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	assert(!ibv_modify_qp(qp, &attr,
			      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				      IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				      IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	assert(!ibv_modify_qp(qp, &attr,
			      IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				      IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

static struct stamp poll_one(void)
{
	struct stamp stamp;
	int error;

	while ((error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){})))
		assert(error == ENOENT);
	assert(cq->status == IBV_WC_SUCCESS);
	stamp.ticks = ibv_wc_read_completion_ts(cq);
	stamp.time = ibv_wc_read_completion_wallclock_ns(cq);
	ibv_end_poll(cq);
	return stamp;
}

/* The completions wait before they are polled, so the time of the poll would be too late. */
static struct stamp exchange(unsigned int seconds)
{
	struct ibv_sge from = { (uintptr_t)buffers[0], sizeof(buffers[0]), mr->lkey };
	struct ibv_sge to = { (uintptr_t)buffers[1], sizeof(buffers[1]), mr->lkey };
	struct ibv_send_wr send = { .sg_list = &from, .num_sge = 1, .opcode = IBV_WR_SEND }, *bad;
	struct ibv_recv_wr receive = { .sg_list = &to, .num_sge = 1 }, *bad_receive;
	uint64_t before = now(), after;
	struct stamp stamp;

	for (size_t i = 0; i < sizeof(buffers[0]); i++)
		buffers[0][i] = random();
	assert(!ibv_post_recv(qp, &receive, &bad_receive) && !ibv_post_send(qp, &send, &bad));
	sleep(seconds);
	after = now();

	for (int i = 0; i < 2; i++) {
		stamp = poll_one();
		printf("%lu ticks, %ld ns after the post\n", stamp.ticks, stamp.time - before);
		assert(before <= stamp.time && stamp.time < after);
	}
	assert(!memcmp(buffers[0], buffers[1], sizeof(buffers[0])));
	return stamp;
}

/* The page is the device's only mapping that cannot be written, and must stay so. */
static void try_to_write_the_page(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	do
		assert(fgets(line, sizeof(line), maps));
	while (!strstr(line, "uverbs") || !strstr(line, " r--s "));
	assert(mprotect((void *)strtoul(line, NULL, 16), 1, PROT_READ | PROT_WRITE));
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	while (strcmp(ibv_get_device_name(*list), name))
		assert(*++list);
	return ibv_open_device(*list);
}

int main(int argc, char **argv)
{
	struct ibv_context *context = open_device(argv[1]);
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 16,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};
	struct ibv_qp_init_attr init = { .cap = { 4, 4, 1, 1 },
					 .qp_type = IBV_QPT_RC,
					 .sq_sig_all = 1 };
	struct stamp first, second;
	uint64_t ticks;

	assert(argc == 4 && !ibv_query_device_ex(context, NULL, &device));
	ptp = FD_TO_CLOCK(open(argv[3], O_RDWR));
	assert((cq = ibv_create_cq_ex(context, &attr)));
	assert((mr = ibv_reg_mr(ibv_alloc_pd(context), buffers, sizeof(buffers),
				IBV_ACCESS_LOCAL_WRITE)));
	init.send_cq = init.recv_cq = ibv_cq_ex_to_cq(cq);
	assert((qp = ibv_create_qp(mr->pd, &init)));
	connect_to_itself(atoi(argv[2]));

	/* The page changes during the first wait, so those stamps are older than it. */
	first = exchange(2);
	second = exchange(1);
	ticks = (second.ticks - first.ticks) & device.completion_timestamp_mask;
	assert(labs((long)(ticks * NSEC_PER_MSEC / device.hca_core_clock -
			   (second.time - first.time))) < 10000);

	assert(!clock_settime(ptp, &(struct timespec){ .tv_sec = 1000 }));
	assert(exchange(1).time < 2000 * NSEC_PER_SEC);
	try_to_write_the_page();
	return 0;
}
