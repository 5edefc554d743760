// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Delivers each event to the object that it names, from the interrupt handler.
 *
 * An event for an object that is not there is no error: it may have been queued
 * just before the object was destroyed.
 */
#include "verbs.h"

static void arbel_completion_event(struct arbel_eq *eq, u32 cqn)
{
	/* No reference is needed: destroying a CQ waits for its EQ's interrupt. */
	struct arbel_cq *cq = xa_load(&eq->cqs, cqn);

	if (!cq)
		return;
	WRITE_ONCE(cq->arm_sequence, cq->arm_sequence + 1);
	weft_notifier_fire(&cq->notifier);
}

static void arbel_cq_error_event(struct arbel_dev *dev, u32 cqn, u8 syndrome)
{
	struct weft_object *object = weft_table_get(&dev->cqs, cqn);
	struct ib_cq *ibcq;

	if (!object)
		return;
	ibcq = &container_of(object, struct arbel_cq, object)->ibcq;
	if (!ibcq->uobject)
		arbel_err(dev, "CQ %#x: %s\n", cqn,
			  syndrome == ARBEL_EQE_CQ_OVERRUN ? "overrun" : "access violation");
	weft_cq_error_event(ibcq);
	weft_object_put(object);
}

static void arbel_qpn_event(struct arbel_dev *dev, u32 qpn, enum ib_event_type type)
{
	struct weft_object *object = weft_table_get(&dev->qps, qpn);

	if (!object)
		return;
	weft_qp_event(&container_of(object, struct arbel_qp, object)->ibqp, type);
	weft_object_put(object);
}

static void arbel_srq_event(struct arbel_dev *dev, u32 srqn, enum ib_event_type type)
{
	struct weft_object *object = weft_table_get(&dev->srqs, srqn);

	if (!object)
		return;
	weft_srq_event(&container_of(object, struct arbel_srq, object)->ibsrq, type);
	weft_object_put(object);
}

static void arbel_command_event(struct arbel_dev *dev, const struct arbel_eqe *eqe)
{
	u16 token = be16_to_cpu(eqe->command.token);
	u64 result = (u64)be32_to_cpu(eqe->command.out_param_hi) << 32 |
		     be32_to_cpu(eqe->command.out_param_lo);

	if (weft_cmd_complete(&dev->cmdq, token, eqe->command.status, result))
		return;
	weft_count(&dev->health, WEFT_COUNT_BAD_ENTRIES);
	arbel_err(dev, "nobody waits for command %#x\n", token);
}

static void arbel_async_event(struct arbel_dev *dev, const struct arbel_eqe *eqe, u32 number)
{
	switch (eqe->type) {
	case ARBEL_EVENT_PATH_MIGRATED:
		return arbel_qpn_event(dev, number, IB_EVENT_PATH_MIG);
	case ARBEL_EVENT_MIGRATION_FAILED:
		return arbel_qpn_event(dev, number, IB_EVENT_PATH_MIG_ERR);
	case ARBEL_EVENT_ESTABLISHED:
		return arbel_qpn_event(dev, number, IB_EVENT_COMM_EST);
	case ARBEL_EVENT_SQ_DRAINED:
		return arbel_qpn_event(dev, number, IB_EVENT_SQ_DRAINED);
	case ARBEL_EVENT_QP_FATAL:
		return arbel_qpn_event(dev, number, IB_EVENT_QP_FATAL);
	case ARBEL_EVENT_QP_INVALID_REQUEST:
		return arbel_qpn_event(dev, number, IB_EVENT_QP_REQ_ERR);
	case ARBEL_EVENT_QP_ACCESS:
		return arbel_qpn_event(dev, number, IB_EVENT_QP_ACCESS_ERR);
	case ARBEL_EVENT_LAST_WQE:
		return arbel_qpn_event(dev, number, IB_EVENT_QP_LAST_WQE_REACHED);
	case ARBEL_EVENT_SRQ_LIMIT:
		return arbel_srq_event(dev, number, IB_EVENT_SRQ_LIMIT_REACHED);
	case ARBEL_EVENT_SRQ_FATAL:
		return arbel_srq_event(dev, number, IB_EVENT_SRQ_ERR);
	case ARBEL_EVENT_CQ_ERROR:
		return arbel_cq_error_event(dev, number, eqe->queue.syndrome);
	case ARBEL_EVENT_PORT_CHANGE:
		return arbel_port_event(dev, be32_get_bits(eqe->port.number, ARBEL_EQE_PORT),
					eqe->subtype == ARBEL_EQE_PORT_ACTIVE ?
					IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	case ARBEL_EVENT_DEVICE_FATAL:
		return weft_health_fail(&dev->health, "firmware reports a catastrophic error");
	case ARBEL_EVENT_EQ_OVERRUN:
		arbel_err(dev, "an event queue overran, and events were lost\n");
		return;
	case ARBEL_EVENT_ECC:
		arbel_err(dev, "the board's memory had an ECC error\n");
		return;
	default:
		weft_count(&dev->health, WEFT_COUNT_BAD_ENTRIES);
		arbel_err(dev, "unexpected event %#x.%#x\n", eqe->type, eqe->subtype);
	}
}

void arbel_handle_event(struct arbel_eq *eq, const struct arbel_eqe *eqe)
{
	u32 number = be32_get_bits(eqe->queue.number, ARBEL_NUMBER);

	if (likely(eqe->type == ARBEL_EVENT_COMPLETION))
		arbel_completion_event(eq, number);
	else if (eqe->type == ARBEL_EVENT_COMMAND)
		arbel_command_event(eq->dev, eqe);
	else
		arbel_async_event(eq->dev, eqe, number);
}
