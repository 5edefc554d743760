// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Event queues and their interrupts. */
#include "log.h"
#include "models/mlx5/hca.h"

#define EQE_PORT GENMASK(7, 4)

struct eq {
	struct object object;
	struct buffer buffer;
	u8 log_size;
	u32 uar;
	u16 vector;
	u32 producer;
	u32 consumer;
	bool armed;
	bool overrun;
};

void mlx5_cmd_create_eq(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_eq_in, cmd->in, eq_context_entry);
	const void *mask = MLX5_ADDR_OF(create_eq_in, cmd->in, event_bitmask);
	const struct buffer_source source = {
		.log_page_size = MLX5_GET(eqc, context, log_page_size),
		.page_offset = MLX5_GET(eqc, context, page_offset),
		.pages = MLX5_ADDR_OF(create_eq_in, cmd->in, pas),
	};
	struct eq *eq = mlx5_object_create(hca, cmd, sizeof(*eq));

	if (!eq)
		return;

	eq->log_size = MLX5_GET(eqc, context, log_eq_size);
	eq->uar = MLX5_GET(eqc, context, uar_page);
	eq->vector = MLX5_GET(eqc, context, intr);
	if (!require(hca, cmd, eq->log_size <= LOG_MAX_CQES && eq->vector < MAX_VECTORS) ||
	    !require(hca, cmd, mlx5_object_find(hca, OBJECT_UAR, eq->uar)) ||
	    !mlx5_buffer_init(&eq->buffer, &eq->object, cmd, &source,
			      sizeof(struct mlx5_eqe) << eq->log_size, true))
		return;

	for (unsigned int type = 0; type < MLX5_EVENT_TYPE_MAX; type++)
		if (be64_at(mask, type / 64 * sizeof(u64)) & BIT_ULL(type % 64))
			hca->event_eqs[type] = eq;
}

void mlx5_eq_release(struct object *object)
{
	struct eq *eq = container_of(object, struct eq, object);

	for (unsigned int type = 0; type < MLX5_EVENT_TYPE_MAX; type++)
		if (object->hca->event_eqs[type] == eq)
			object->hca->event_eqs[type] = NULL;
	free(eq->buffer.pages);
}

static u32 unread(const struct eq *eq)
{
	return (eq->producer - eq->consumer) & NUMBER_MASK;
}

static void interrupt_if_due(struct eq *eq)
{
	if (!eq->armed || !unread(eq))
		return;
	eq->armed = false;
	pci_msix_raise(&eq->object.hca->pci, eq->vector);
}

void mlx5_eq_doorbell(struct hca *hca, u32 uar, u32 value, bool arm)
{
	struct eq *eq = mlx5_object_find(hca, OBJECT_EQ, FIELD_GET(EQ_DOORBELL_EQN, value));

	if (!eq || eq->uar != uar)
		return;
	eq->consumer = value & NUMBER_MASK;
	eq->armed |= arm;
	interrupt_if_due(eq);
}

static void eq_write(struct eq *eq, struct mlx5_eqe *eqe)
{
	u64 offset = (eq->producer & (BIT(eq->log_size) - 1)) * sizeof(*eqe);

	eqe->owner = eq->producer >> eq->log_size & 1;
	if (pci_dma_write(&eq->object.hca->pci, mlx5_buffer_address(&eq->buffer, offset), eqe,
			  sizeof(*eqe), "an EQE"))
		eq->producer++;
}

/* Linux trusts the QP in a CQE and the slots in a command's event, so only this kind is wild. */
static void eq_write_wild(struct eq *eq, struct mlx5_eqe eqe)
{
	if (eqe.type != MLX5_EVENT_TYPE_COMP || unread(eq) >= BIT(eq->log_size) / 2 ||
	    !device_next_wild_entry(&eq->object.hca->device))
		return;
	eqe.data.comp.cqn = htobe32(NUMBER_MASK);
	eq_write(eq, &eqe);
}

void mlx5_eq_push(struct eq *eq, struct mlx5_eqe *eqe)
{
	if (unread(eq) >= BIT(eq->log_size)) {
		if (!eq->overrun)
			log_line("%s: EQ %u is full, and loses events", eq->object.hca->device.name,
				 eq->object.number);
		eq->overrun = true;
		return;
	}
	eq_write_wild(eq, *eqe);
	eq_write(eq, eqe);
	interrupt_if_due(eq);
}

/* False if no EQ takes events of this type. */
bool mlx5_event_raise(struct hca *hca, struct mlx5_eqe *eqe)
{
	struct eq *eq = hca->event_eqs[eqe->type];

	if (eq)
		mlx5_eq_push(eq, eqe);
	return eq;
}

/* A DCT's number is in the same place as a QP's or an SRQ's. */
void mlx5_event_for_queue(struct hca *hca, enum mlx5_event type, u32 number)
{
	struct mlx5_eqe eqe = { .type = type, .data.qp_srq.qp_srq_n = htobe32(number) };

	mlx5_event_raise(hca, &eqe);
}

void mlx5_event_for_port(struct hca *hca, u8 subtype)
{
	struct mlx5_eqe eqe = {
		.type = MLX5_EVENT_TYPE_PORT_CHANGE,
		.sub_type = subtype,
		.data.port.port = FIELD_PREP(EQE_PORT, 1),
	};

	mlx5_event_raise(hca, &eqe);
}
