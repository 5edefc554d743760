// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Polling and waiting for completions. */
#include <limits.h>
#include <sys/param.h>
#include <time.h>

#include "native.h"

#define NSEC_PER_MSEC 1000000LL
#define NSEC_PER_SEC 1000000000LL
#define NEVER INT64_MAX

static enum dma_cr_status public_status(uint16_t status)
{
	switch (status) {
	case CDMA_SUCCESS:
		return DMA_CR_SUCCESS;
	case CDMA_UNSUPPORTED_OPCODE:
		return DMA_CR_UNSUPPORTED_OPCODE_ERR;
	case CDMA_LOCAL_LENGTH:
		return DMA_CR_LOC_LEN_ERR;
	case CDMA_LOCAL_ACCESS:
		return DMA_CR_LOC_ACCESS_ERR;
	case CDMA_RESPONSE_LENGTH:
		return DMA_CR_REM_RESP_LEN_ERR;
	case CDMA_LOCAL_POISON:
		return DMA_CR_LOC_DATA_POISON;
	case CDMA_REMOTE_UNSUPPORTED:
		return DMA_CR_REM_UNSUPPORTED_REQ_ERR;
	case CDMA_REMOTE_ACCESS:
		return DMA_CR_REM_ACCESS_ABORT_ERR;
	case CDMA_REMOTE_POISON:
		return DMA_CR_REM_DATA_POISON;
	case CDMA_RNR_EXCEEDED:
		return DMA_CR_RNR_RETRY_CNT_EXC_ERR;
	case CDMA_ACK_TIMEOUT:
		return DMA_CR_ACK_TIMEOUT_ERR;
	case CDMA_FLUSHED:
		return DMA_CR_WR_FLUSH_ERR;
	default:
		return DMA_CR_LOC_OPERATION_ERR;
	}
}

/* openEuler's library sets only these members, so a program must not come to rely on others. */
static void report(void *results, int index, const struct cdma_completion *done)
{
	struct dma_cr *record = (struct dma_cr *)results + index;
	const struct cdma_cqe *cqe = done->cqe;

	record->status = public_status(done->status);
	record->user_ctx = done->wr_id;
	record->flag.bs.s_r = FIELD_GET(CDMA_CQE_RECEIVE, le32toh(cqe->flags));
	record->flag.bs.jetty = FIELD_GET(CDMA_CQE_JETTY, le32toh(cqe->flags));
	record->completion_len = le32toh(cqe->length);
	record->local_id = done->jfs;
	record->remote_id = FIELD_GET(CDMA_CQE_REMOTE_INDEX, le32toh(cqe->remote));
	record->tpn = FIELD_GET(CDMA_TPN, le32toh(cqe->tpn));
}

static int poll_records(struct queue *queue, uint32_t most, struct dma_cr *records)
{
	return cdma_jfc_poll(&queue->jfc, MIN(most, INT_MAX), records, report);
}

/* openEuler's calls have one result for all failures of this kind, so the cause goes to errno. */
static int result_or(int result, int failure)
{
	if (result >= 0)
		return result;
	errno = -result;
	return failure;
}

int dma_poll_queue(struct dma_queue *queue, uint32_t most, struct dma_cr *records)
{
	if (!queue || !most || !records)
		return -EINVAL;
	return result_or(poll_records(to_queue(queue), most, records), -1);
}

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* Returns at an event, which may be a stale one, or when @timeout_ms have passed. */
static int sleep_on(struct queue *queue, int timeout_ms)
{
	struct cdma_abi_wait args = {
		.in.max_events = CDMA_ABI_MAX_WAIT_EVENTS,
		.in.timeout_ms = timeout_ms,
	};

	/* If a completion has come since the last poll, this raises the event at once. */
	cdma_jfc_arm(&queue->jfc, true);
	if (ioctl(queue->jfce, CDMA_ABI_WAIT_JFC, &args))
		return errno == ETIMEDOUT ? 0 : -errno;
	cdma_jfc_acknowledge(&queue->jfc);
	return 0;
}

static int wait_until(struct queue *queue, uint32_t most, int64_t deadline, struct dma_cr *records)
{
	for (;;) {
		int result = poll_records(queue, most, records);
		int64_t left = deadline - now_ns();

		if (result || left <= 0)
			return result;
		if (queue->jfs.flushed)
			return -EIO;
		result = sleep_on(queue, deadline == NEVER ? -1 : howmany(left, NSEC_PER_MSEC));
		if (result)
			return result;
	}
}

static bool become_sleeper(struct queue *queue, int64_t deadline)
{
	struct timespec limit = { deadline / NSEC_PER_SEC, deadline % NSEC_PER_SEC };

	if (deadline == NEVER)
		return !pthread_mutex_lock(&queue->sleeper);
	return !pthread_mutex_clocklock(&queue->sleeper, CLOCK_MONOTONIC, &limit);
}

/* Returns 0 if the time runs out. */
static int wait_for_records(struct queue *queue, uint32_t most, int timeout_ms,
			    struct dma_cr *records)
{
	int result = poll_records(queue, most, records);
	int64_t deadline;

	if (result)
		return result;

	deadline = timeout_ms < 0 ? NEVER : now_ns() + timeout_ms * NSEC_PER_MSEC;
	if (!become_sleeper(queue, deadline))
		return 0;
	result = wait_until(queue, most, deadline, records);
	pthread_mutex_unlock(&queue->sleeper);
	return result;
}

int dma_wait_queue(struct dma_queue *public, uint32_t most, int timeout_ms, struct dma_cr *records)
{
	struct queue *queue = to_queue(public);
	int result;

	if (!queue || !(queue->flags & CDMA_SQE_SOLICITED) || !most || !records)
		return -EINVAL;
	result = wait_for_records(queue, most, timeout_ms, records);
	if (!result)
		result = timeout_ms ? -ETIMEDOUT : -EAGAIN;
	return result_or(result, -EFAULT);
}
