// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Room for the entries that a program has not sized its CQ for.
 *
 * The device writes an entry for each UD send, bind and invalidation, signalled or not. So a send
 * queue reserves an entry for each of its slots. If the CQ cannot spare that many, it gains an
 * extension: another of the kernel's CQs, which serves only such queues.
 *
 * A CQ that is larger than any ring is made wholly of such room. A request holds its slot until it
 * is polled, so no work queue can have more entries waiting than it has reserved.
 */
#include <sys/param.h>

#include "ionic.h"

#include <rdma/ib_user_ioctl_cmds.h>

/* So that a poll never has many rings to look at. */
#define GROWTH 4

/* The very largest queues must make do with a whole ring. */
#define MOST_RESERVED (BIT(IONIC_MAX_DEPTH_SHIFT) - 1 - IONIC_CQ_MARGIN)

/* ibv_cmd_create_cq() cannot make a CQ whose events name another. */
static int create_in_kernel(struct ionic_cq *cq, struct ionic_cq_extension *extension,
			    const struct ionic_cq_request *request,
			    struct ionic_cq_response *response)
{
	DECLARE_COMMAND_BUFFER(command, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE, 9);
	struct ib_uverbs_attr *handle = fill_attr_out_obj(command, UVERBS_ATTR_CREATE_CQ_HANDLE);
	struct ibv_cq *ibcq = &cq->verbs.cq;
	uint32_t granted;
	int error;

	fill_attr_in_uint64(command, UVERBS_ATTR_CREATE_CQ_USER_HANDLE, (uintptr_t)ibcq);
	/* It is the ring that sets the size. */
	fill_attr_in_uint32(command, UVERBS_ATTR_CREATE_CQ_CQE, 1);
	fill_attr_in_uint32(command, UVERBS_ATTR_CREATE_CQ_COMP_VECTOR, cq->comp_vector);
	fill_attr_in_fd(command, UVERBS_ATTR_CREATE_CQ_EVENT_FD, ibcq->context->async_fd);
	if (ibcq->channel)
		fill_attr_in_fd(command, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL, ibcq->channel->fd);
	fill_attr_in_ptr(command, UVERBS_ATTR_UHW_IN, request);
	fill_attr_out_ptr(command, UVERBS_ATTR_CREATE_CQ_RESP_CQE, &granted);
	fill_attr_out_ptr(command, UVERBS_ATTR_UHW_OUT, response);

	error = execute_ioctl(ibcq->context, command);
	if (error)
		return error;
	extension->verbs.context = ibcq->context;
	extension->verbs.handle = read_attr_obj(UVERBS_ATTR_CREATE_CQ_HANDLE, handle);
	return 0;
}

static int destroy_in_kernel(struct ionic_cq *cq, struct ionic_cq_extension *extension)
{
	DECLARE_COMMAND_BUFFER(command, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_DESTROY, 2);
	struct ib_uverbs_destroy_cq_resp response = {};
	struct ibv_cq *ibcq = &cq->verbs.cq;
	int error;

	fill_attr_in_obj(command, UVERBS_ATTR_DESTROY_CQ_HANDLE, extension->verbs.handle);
	fill_attr_out_ptr(command, UVERBS_ATTR_DESTROY_CQ_RESP, &response);
	error = execute_ioctl(ibcq->context, command);
	/* EIO means that it has gone with the device. */
	if (error && error != EIO)
		return error;

	/* The program acknowledges these on its own CQ, whose destruction counts only its own. */
	pthread_mutex_lock(&ibcq->mutex);
	ibcq->comp_events_completed -= response.comp_events_reported;
	ibcq->async_events_completed -= response.async_events_reported;
	pthread_mutex_unlock(&ibcq->mutex);
	extension->verbs.context = NULL;
	return 0;
}

static void free_extension(struct ionic_cq_extension *extension)
{
	ionic_cq_destroy_rings(extension->rings);
	free(extension);
}

static int extend(struct ionic_cq *cq, uint32_t entries)
{
	struct ionic_cq_extension *extension = calloc(1, sizeof(*extension));
	struct ionic_cq_response response = {};
	struct ionic_cq_request request = {};
	int error;

	if (!extension)
		return ENOMEM;
	error = ionic_cq_create_rings(cq, extension->rings, 0, entries + IONIC_CQ_MARGIN, &request);
	if (error)
		goto err_free;
	error = create_in_kernel(cq, extension, &request, &response);
	if (error)
		goto err_free;
	error = ionic_cq_add_rings(cq, extension->rings, &response);
	if (error)
		goto err_destroy;

	pthread_spin_lock(&cq->side_lock);
	extension->next = cq->extensions;
	cq->extensions = extension;
	pthread_spin_unlock(&cq->side_lock);
	return 0;

err_destroy:
	destroy_in_kernel(cq, extension);
err_free:
	free_extension(extension);
	return error;
}

/* Reserves on each allowed pipe that has the room, since it is the kernel that picks one. */
static bool reserve_in(struct ionic_reservation *reservation, struct ionic_pipe_cq *rings,
		       struct ibv_cq *verbs)
{
	uint8_t pipe_mask = 0;

	for (int pipe = 0; pipe < IONIC_MAX_PIPES; pipe++) {
		if (!(reservation->pipe_mask & BIT(pipe)) ||
		    rings[pipe].room < reservation->entries)
			continue;
		rings[pipe].room -= reservation->entries;
		pipe_mask |= BIT(pipe);
	}
	if (pipe_mask)
		*reservation =
			(struct ionic_reservation){ reservation->entries, pipe_mask, rings, verbs };
	return pipe_mask;
}

/* Returns 0 if there was room, or else how many entries a new extension should have. */
static uint32_t try_reserve(struct ionic_cq *cq, struct ionic_reservation *reservation)
{
	uint32_t wanted = reservation->entries;
	bool found;

	pthread_spin_lock(&cq->side_lock);
	found = reserve_in(reservation, cq->rings, &cq->verbs.cq);
	for (struct ionic_cq_extension *at = cq->extensions; at && !found; at = at->next) {
		found = reserve_in(reservation, at->rings, &at->verbs);
		/* A ring's size is rounded up to the next power of two. */
		wanted =
			MAX(wanted, at->rings[__builtin_ctz(cq->pipe_mask)].ring.mask * GROWTH / 2);
	}
	pthread_spin_unlock(&cq->side_lock);
	return found ? 0 : MIN(wanted, MOST_RESERVED);
}

/*
 * Chooses where a new work queue completes. @reservation comes with the entries that it needs, and
 * the pipes that it may use. Afterwards it needs ionic_cq_unreserve() for each pipe that is left.
 */
int ionic_cq_reserve(struct ionic_cq *cq, struct ionic_reservation *reservation)
{
	uint32_t entries;

	reservation->entries = MIN(reservation->entries, MOST_RESERVED);
	reservation->pipe_mask &= cq->pipe_mask;
	if (!reservation->pipe_mask)
		return EINVAL;

	/* Another thread may take the new room first. */
	while ((entries = try_reserve(cq, reservation))) {
		int error = extend(cq, entries);

		if (error)
			return error;
	}
	return 0;
}

void ionic_cq_unreserve(struct ionic_pipe_cq *ring, uint32_t entries)
{
	pthread_spin_lock(&ring->cq->side_lock);
	ring->room += entries;
	pthread_spin_unlock(&ring->cq->side_lock);
}

/* Their memory stays until ionic_cq_free_extensions(), since the CQ itself may yet be refused. */
int ionic_cq_destroy_extensions(struct ionic_cq *cq)
{
	/* The kernel would find only one of its CQs busy, when others have gone already. */
	if (cq->extensions && cq->queues)
		return EBUSY;

	for (struct ionic_cq_extension *at = cq->extensions; at; at = at->next) {
		int error = at->verbs.context ? destroy_in_kernel(cq, at) : 0;

		if (error)
			return error;
	}
	return 0;
}

void ionic_cq_free_extensions(struct ionic_cq *cq)
{
	for (struct ionic_cq_extension *at = cq->extensions, *next; at; at = next) {
		next = at->next;
		free_extension(at);
	}
}
