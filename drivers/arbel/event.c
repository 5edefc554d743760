// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Delivers each event to the object that it names, from the interrupt handler.
 */
#include "verbs.h"

static void arbel_qpn_event(struct arbel_dev *dev, u32 qpn, enum ib_event_type type)
{
	weft_object_event(weft_table_get(&dev->qps, qpn), type);
}

static void arbel_srq_event(struct arbel_dev *dev, u32 srqn, enum ib_event_type type)
{
	weft_object_event(weft_table_get(&dev->srqs, srqn), type);
}

static void arbel_command_event(struct arbel_dev *dev, const struct arbel_eqe *eqe)
{
	u16 token = be16_to_cpu(eqe->command.token);
	u64 result = (u64)be32_to_cpu(eqe->command.out_param_hi) << 32 |
		     be32_to_cpu(eqe->command.out_param_lo);

	if (weft_cmd_complete(&dev->cmdq, token, eqe->command.status, result))
		return;
	weft_count(&dev->wdev, WEFT_COUNT_BAD_ENTRIES);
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
		return weft_object_event(weft_table_get(&dev->cqs, number), IB_EVENT_CQ_ERR);
	case ARBEL_EVENT_PORT_CHANGE:
		return arbel_port_event(dev, be32_get_bits(eqe->port.number, ARBEL_EQE_PORT),
					eqe->subtype == ARBEL_EQE_PORT_ACTIVE ?
					IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	case ARBEL_EVENT_DEVICE_FATAL:
		return weft_device_fail(&dev->wdev, "firmware reports a catastrophic error");
	case ARBEL_EVENT_EQ_OVERRUN:
		/* That queue's handler finds it full, and deals with it. */
		return;
	case ARBEL_EVENT_ECC:
		arbel_err(dev, "the board's memory had an ECC error\n");
		return;
	default:
		weft_count(&dev->wdev, WEFT_COUNT_BAD_ENTRIES);
		arbel_err(dev, "unexpected event %#x.%#x\n", eqe->type, eqe->subtype);
	}
}

void arbel_handle_event(struct arbel_eq *eq, const struct arbel_eqe *eqe)
{
	u32 number = be32_get_bits(eqe->queue.number, ARBEL_NUMBER);

	if (likely(eqe->type == ARBEL_EVENT_COMPLETION))
		weft_eq_completion(&eq->core, number);
	else if (eqe->type == ARBEL_EVENT_COMMAND)
		arbel_command_event(eq->dev, eqe);
	else
		arbel_async_event(eq->dev, eqe, number);
}
