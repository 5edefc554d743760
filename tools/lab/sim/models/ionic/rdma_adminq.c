// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RDMA admin queues: each runs its commands in order. */
#include "models/ionic/rdma.h"

#define SLOT_SIZE BIT(IONIC_ADMIN_SLOT_SHIFT)
#define MAX_SLOTS 2

struct entry {
	struct ionic_admin_header header;
	union rdma_command body;
	u8 room[MAX_SLOTS * SLOT_SIZE - sizeof(struct ionic_admin_header) -
		sizeof(union rdma_command)];
};
static_assert(offsetof(struct entry, body) == sizeof(struct ionic_admin_header));

static enum ionic_admin_status nop(struct ionic_rdma *rdma, const union rdma_command *command)
{
	return IONIC_ADMIN_OK;
}

#define COMMAND(name, run, body) \
	[IONIC_ADMIN_##          \
		name] = { #name, run, sizeof(struct ionic_admin_##body), rdma_##body##_fields }

static const struct command {
	const char *name;
	rdma_command_fn *run;
	size_t len;
	const struct record_field *fields;
} commands[IONIC_ADMIN_OPCODES] = {
	[IONIC_ADMIN_NOP] = { .name = "ADMIN_NOP", .run = nop },
	COMMAND(CREATE_CQ, rdma_cmd_create_cq, create_cq),
	COMMAND(DESTROY_CQ, rdma_cmd_destroy_cq, destroy),
	COMMAND(CREATE_MR, rdma_cmd_create_mr, create_mr),
	COMMAND(DESTROY_MR, rdma_cmd_destroy_mr, destroy),
	COMMAND(CREATE_AH, rdma_cmd_create_ah, create_ah),
	COMMAND(DESTROY_AH, rdma_cmd_destroy_ah, destroy),
	COMMAND(CREATE_QP, rdma_cmd_create_qp, create_qp),
	COMMAND(MODIFY_QP, rdma_cmd_modify_qp, modify_qp),
	COMMAND(QUERY_QP, rdma_cmd_query_qp, query_qp),
	COMMAND(DESTROY_QP, rdma_cmd_destroy_qp, destroy),
	COMMAND(STAT_NAMES, rdma_cmd_stat_names, stats),
	COMMAND(STAT_VALUES, rdma_cmd_stat_values, stats),
	COMMAND(QP_STAT_NAMES, rdma_cmd_qp_stat_names, stats),
	COMMAND(QP_STAT_VALUES, rdma_cmd_qp_stat_values, stats),
};

static enum ionic_admin_status execute(struct ionic_rdma *rdma, const struct entry *entry)
{
	u8 opcode = entry->header.opcode;
	u16 len = le16toh(entry->header.length);
	const struct command *command;
	union rdma_command body = {};
	struct record_command record;
	bool refused;

	if (opcode >= ARRAY_SIZE(commands) || !commands[opcode].run)
		return refuse(rdma->ionic, IONIC_ADMIN_BAD_COMMAND, "unknown-command",
			      "RDMA admin opcode %u", opcode);
	command = &commands[opcode];
	if (len != command->len)
		return refuse(rdma->ionic, IONIC_ADMIN_BAD_COMMAND, "parameter",
			      "%s has a body of %u bytes", command->name, len);

	/* The rest of the slot is left over from earlier commands. */
	memcpy(&body, &entry->body, len);
	rdma->template.layout.bth = 0;
	refused = device_refuses_command(&rdma->ionic->device);
	rdma->misbehaved |= refused;
	record = (struct record_command){
		.name = command->name,
		.event = true,
		.status = refused ? IONIC_ADMIN_BAD_STATE : command->run(rdma, &body),
		.fields = command->fields,
		.input = &body,
		.input_len = ALIGN(len, 4),
	};
	rdma_record(rdma, &record);
	return record.status;
}

static void complete(struct rdma_aq *aq, u16 index, u8 opcode, enum ionic_admin_status status)
{
	struct ionic_cqe cqe = {
		.status_length = htobe32(status),
		.owner = be32_field(IONIC_CQE_QUEUE, aq->object.number) |
			 be32_field(IONIC_CQE_TYPE, IONIC_CQE_ADMIN) |
			 be32_field(IONIC_CQE_ERROR, status != IONIC_ADMIN_OK),
	};

	cqe.admin.index = htobe16(index);
	cqe.admin.opcode = opcode;
	if (!rdma_cq_push(aq->cq, &cqe, false))
		violation(&aq->object.rdma->ionic->device, "admin-overrun",
			  "CQ %#x has no room for a command's completion", aq->cq->object.number);
}

static void schedule(struct rdma_aq *aq)
{
	struct ionic_rdma *rdma = aq->object.rdma;
	u64 delay = rdma->ionic->device.command_delay_ns;

	if (aq->ring.consumer == aq->ring.producer || aq->work.queued || timer_running(&aq->delay))
		return;

	if (delay)
		timer_start(&aq->delay, delay);
	else
		work_queue(&aq->work);
}

/* Returns how many slots the next command has, or 0 if it cannot be read. */
static u32 fetch(struct rdma_aq *aq, struct entry *entry)
{
	struct ionic_rdma *rdma = aq->object.rdma;
	const struct rdma_ring *ring = &aq->ring;
	u32 slots;

	if (!rdma_ring_read(rdma, ring, ring->consumer, entry, "an RDMA command"))
		return 0;

	slots = DIV_ROUND_UP(sizeof(entry->header) + le16toh(entry->header.length), SLOT_SIZE);
	if (slots > ring->producer - ring->consumer)
		return refuse(rdma->ionic, 0, "rdma-doorbell",
			      "admin queue %#x is rung for part of a command", aq->object.number);

	/* A longer one will be refused for its length. */
	if (slots == MAX_SLOTS && !rdma_ring_read(rdma, ring, ring->consumer + 1,
						  (u8 *)entry + SLOT_SIZE, "an RDMA command"))
		return 0;
	return slots;
}

static void run_next(struct work *work)
{
	struct rdma_aq *aq = container_of(work, struct rdma_aq, work);
	u16 index = aq->ring.consumer & aq->ring.mask;
	struct entry entry;
	u32 slots;

	if (!ionic_firmware_runs(aq->object.rdma->ionic) || aq->object.rdma->wedged) {
		aq->object.rdma->misbehaved = true;
		return;
	}

	slots = fetch(aq, &entry);
	if (!slots)
		return;
	aq->ring.consumer += slots;
	complete(aq, index, entry.header.opcode, execute(aq->object.rdma, &entry));
	schedule(aq);
}

static void delay_expired(struct timer *timer)
{
	work_queue(&container_of(timer, struct rdma_aq, delay)->work);
}

void rdma_aq_resume(struct rdma_object *object)
{
	schedule((struct rdma_aq *)object);
}

void rdma_aq_doorbell(struct rdma_aq *aq, u16 index)
{
	if (rdma_ring_produce(&aq->ring, index))
		schedule(aq);
	else
		violation(&aq->object.rdma->ionic->device, "rdma-doorbell",
			  "admin queue %#x cannot go on to index %u", aq->object.number, index);
}

enum ionic_status rdma_aq_create(struct ionic_rdma *rdma, const struct ionic_cmd_rdma_queue *cmd)
{
	struct rdma_cq *cq = rdma_lookup(rdma, RDMA_CQ, le32toh(cmd->parent));
	struct rdma_aq *aq;

	if (!cq)
		return IONIC_STATUS_BAD_QID;
	aq = rdma_create(rdma, RDMA_AQ, le32toh(cmd->version_id), sizeof(*aq));
	if (!aq)
		return IONIC_STATUS_BAD_QID;
	if (!rdma_ring_from_command(&aq->object, &aq->ring, cmd, IONIC_ADMIN_SLOT_SHIFT,
				    IONIC_ADMIN_SLOT_SHIFT)) {
		rdma_free(&aq->object);
		return IONIC_STATUS_INVALID;
	}

	aq->cq = cq;
	cq->object.users++;
	aq->work.run = run_next;
	aq->delay.expire = delay_expired;
	rdma->has_adminq = true;
	return IONIC_STATUS_OK;
}

void rdma_aq_destroy(struct rdma_object *object)
{
	struct rdma_aq *aq = (struct rdma_aq *)object;

	work_cancel(&aq->work);
	timer_stop(&aq->delay);
	aq->cq->object.users--;
	rdma_free(object);
}
