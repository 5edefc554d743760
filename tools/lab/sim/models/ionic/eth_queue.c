// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the LIF's admin, notify, receive and transmit queues have in common. */
#include <stdio.h>

#include "models/ionic/nic.h"

#define QUEUE_FLAGS (IONIC_QUEUE_INTERRUPTS | IONIC_QUEUE_ENABLED | IONIC_QUEUE_SG)

static const char *const names[IONIC_NUM_QTYPES] = {
	[IONIC_QTYPE_ADMIN] = "admin",
	[IONIC_QTYPE_NOTIFY] = "notify",
	[IONIC_QTYPE_RX] = "receive",
	[IONIC_QTYPE_TX] = "transmit",
};

static u8 newest_version(const struct nic *nic, u8 qtype)
{
	return qtype == IONIC_QTYPE_TX ? nic->ionic.profile->tx_version : 0;
}

static struct ionic_queue_identity describe(const struct nic *nic, u8 qtype, u8 version)
{
	bool wide = qtype == IONIC_QTYPE_TX && version;
	u16 stride = wide ? IONIC_ETH_SG_STRIDE_WIDE : IONIC_ETH_SG_STRIDE;
	struct ionic_queue_identity identity = {
		.version = version,
		.versions = GENMASK(newest_version(nic, qtype), 0),
		.features = htole64(IONIC_QUEUE_HAS_COMPLETIONS),
		.completion_size = htole16(IONIC_COMPLETION_SIZE),
	};

	if (qtype == IONIC_QTYPE_ADMIN) {
		identity.desc_size = htole16(IONIC_CMD_SIZE);
	} else if (qtype == IONIC_QTYPE_NOTIFY) {
		identity.desc_size = htole16(IONIC_NOTIFY_DESC_SIZE);
		identity.completion_size = htole16(sizeof(struct ionic_notice));
	} else {
		identity.features |= htole64(IONIC_QUEUE_HAS_SG);
		if (nic->ionic.profile->cmb_bar_size)
			identity.features |= htole64(IONIC_QUEUE_HAS_EXPRESS);
		identity.desc_size = htole16(IONIC_ETH_DESC_SIZE);
		identity.sg_list_size = htole16(stride * sizeof(struct ionic_eth_sge));
		identity.max_sg = htole16(min(stride, FIELD_MAX(IONIC_ETH_TX_SGES)));
		identity.sg_stride = htole16(stride);
	}
	return identity;
}

enum ionic_status nic_queue_identify(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_cmd_queue_identify *cmd = &request->cmd->queue_identify;
	struct ionic_queue_identity *identity = request->data;

	if (cmd->lif_type || cmd->qtype >= IONIC_NUM_QTYPES)
		return IONIC_STATUS_INVALID;

	memset(identity, 0, IONIC_CMD_DATA_SIZE);
	*identity = describe(nic, cmd->qtype, min(cmd->version, newest_version(nic, cmd->qtype)));
	request->result->queue_version = identity->version;
	return IONIC_STATUS_OK;
}

static struct nic_queue *find(struct nic *nic, u8 qtype, __le32 index)
{
	if (qtype < IONIC_NUM_QTYPES && le32toh(index) < nic_queue_count(qtype))
		return &nic->lif.queues[qtype][le32toh(index)];
	nic_violation(nic, "no-such-object", "queue %u of type %u", le32toh(index), qtype);
	return NULL;
}

/* What is wrong with the command, or NULL. */
static const char *init_error(const struct nic *nic, const struct ionic_cmd_queue_init *cmd)
{
	bool ethernet = cmd->qtype == IONIC_QTYPE_RX || cmd->qtype == IONIC_QTYPE_TX;
	u16 flags = le16toh(cmd->flags);

	if (cmd->version > newest_version(nic, cmd->qtype))
		return "version";
	if (cmd->log_size < IONIC_QUEUE_MIN_LOG_SIZE || cmd->log_size > IONIC_QUEUE_MAX_LOG_SIZE)
		return "size";
	if (flags & ~QUEUE_FLAGS || (flags & IONIC_QUEUE_SG && !ethernet))
		return "flag";
	if (cmd->features && (le64toh(cmd->features) != IONIC_QUEUE_STAMPED || !ethernet ||
			      !nic_has_feature(nic, IONIC_FEATURE_FRAME_STAMPS)))
		return "feature";
	if (flags & IONIC_QUEUE_INTERRUPTS && le16toh(cmd->vector) >= nic->ionic.vectors)
		return "vector";
	if (le16toh(cmd->doorbell_page) >= IONIC_SIM_DOORBELL_PAGES)
		return "doorbell page";
	if (le64toh(cmd->ring | cmd->completions | cmd->sg_lists) % IONIC_SIM_PAGE_SIZE)
		return "alignment";
	return NULL;
}

enum ionic_status nic_queue_init(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_cmd_queue_init *cmd = &request->cmd->queue_init;
	struct nic_queue *queue = find(nic, cmd->qtype, cmd->index);
	u16 flags = le16toh(cmd->flags);
	struct ionic_queue_identity identity;
	const char *error;

	if (!queue)
		return IONIC_STATUS_BAD_QID;
	error = init_error(nic, cmd);
	if (error) {
		nic_violation(nic, "parameter", "a %s queue has a bad %s", names[cmd->qtype],
			      error);
		return IONIC_STATUS_INVALID;
	}
	if (queue->enabled) {
		nic_violation(nic, "object-in-use", "Q_INIT of %s, which is enabled", queue->name);
		return IONIC_STATUS_BUSY;
	}

	identity = describe(nic, cmd->qtype, cmd->version);
	*queue = (struct nic_queue){
		.size = BIT(cmd->log_size),
		.enabled = flags & IONIC_QUEUE_ENABLED,
		.interrupts = flags & IONIC_QUEUE_INTERRUPTS,
		.stamped = cmd->features,
		.vector = le16toh(cmd->vector),
		.doorbell_page = le16toh(cmd->doorbell_page),
		.max_sg = flags & IONIC_QUEUE_SG ? le16toh(identity.max_sg) : 0,
		.sg_stride = le16toh(identity.sg_stride),
		.ring = le64toh(cmd->ring),
		.completions = le64toh(cmd->completions),
		.sg_lists = le64toh(cmd->sg_lists),
	};
	snprintf(queue->name, sizeof(queue->name), "%s queue %u", names[cmd->qtype],
		 (u8)le32toh(cmd->index));
	if (cmd->qtype == IONIC_QTYPE_NOTIFY)
		queue->completions = queue->ring + ALIGN(queue->size * IONIC_NOTIFY_DESC_SIZE,
							 IONIC_SIM_PAGE_SIZE);

	request->result->doorbell.qid = htole32(NIC_HW_QID + le32toh(cmd->index));
	request->result->doorbell.qtype = NIC_HW_QTYPE(cmd->qtype);
	return IONIC_STATUS_OK;
}

enum ionic_status nic_queue_control(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_cmd_queue_control *cmd = &request->cmd->queue_control;
	struct nic_queue *queue = find(nic, cmd->qtype, cmd->index);

	if (!queue)
		return IONIC_STATUS_BAD_QID;
	if (!queue->size) {
		nic_violation(nic, "command-order", "Q_CONTROL of a %s queue before Q_INIT",
			      names[cmd->qtype]);
		return IONIC_STATUS_FAILED;
	}
	if (cmd->enable > 1)
		return IONIC_STATUS_UNSUPPORTED;

	queue->enabled = cmd->enable;
	work_queue(&nic->transmit);
	return IONIC_STATUS_OK;
}

static u32 distance(const struct nic_queue *queue, u32 from, u32 to)
{
	return (to - from) & (queue->size - 1);
}

void nic_doorbell(struct nic *nic, u32 page, u32 hw_qtype, u64 value)
{
	u32 index = FIELD_GET(IONIC_DB_INDEX, value);
	u32 number = FIELD_GET(IONIC_DB_QID, value) - NIC_HW_QID;
	u32 qtype = NIC_HW_QTYPE(hw_qtype);
	struct nic_queue *queue;

	/* Programs have pages too, and can write anything to them. */
	if (qtype >= IONIC_NUM_QTYPES)
		return;
	if (number >= nic_queue_count(qtype)) {
		if (page == IONIC_DB_KERNEL_PAGE)
			nic_violation(nic, "doorbell", "%#" PRIx64 " is for no %s queue", value,
				      names[qtype]);
		return;
	}
	queue = &nic->lif.queues[qtype][number];
	if (!queue->size || queue->doorbell_page != page)
		return;

	if (value & ~(IONIC_DB_QID | IONIC_DB_INDEX) || index >= queue->size) {
		nic_violation(nic, "doorbell", "%#" PRIx64 " for %s", value, queue->name);
		return;
	}
	if (distance(queue, queue->tail, index) < distance(queue, queue->tail, queue->head)) {
		nic_violation(nic, "doorbell", "%s went back, or overran, from %u to %u",
			      queue->name, queue->head, index);
		return;
	}
	if (nic->doorbells_to_miss && index != queue->head) {
		nic->doorbells_to_miss--;
		return;
	}

	queue->head = index;
	if (qtype == IONIC_QTYPE_ADMIN)
		nic_admin_doorbell(nic);
	else if (qtype == IONIC_QTYPE_TX)
		work_queue(&nic->transmit);
}

bool nic_queue_ready(const struct nic *nic, const struct nic_queue *queue)
{
	return queue->enabled && !queue->stalled && queue->head != queue->tail &&
	       pci_is_master(&nic->ionic.pci);
}

/* Reads the next descriptor of a queue that is ready. A queue that cannot be read stops. */
bool nic_queue_take(struct nic *nic, struct nic_queue *queue, void *desc, size_t size, u32 *slot)
{
	*slot = queue->tail;
	queue->tail = (queue->tail + 1) % queue->size;
	queue->enabled =
		pci_dma_read(&nic->ionic.pci, queue->ring + *slot * size, desc, size, queue->name);
	return queue->enabled;
}

/* Adds the first @count elements of a slot's list to the descriptor's own buffer. */
bool nic_queue_read_list(struct nic *nic, const struct nic_queue *queue, u32 slot,
			 unsigned int count, struct nic_buffers *buffers)
{
	const size_t size = sizeof(struct ionic_eth_sge);

	buffers->count = 1 + count;
	return pci_dma_read(&nic->ionic.pci, queue->sg_lists + slot * queue->sg_stride * size,
			    &buffers->at[1], count * size, "a scatter list");
}

static void announce(struct nic *nic, struct nic_queue *queue)
{
	queue->completed++;
	if (queue->interrupts)
		ionic_interrupt(&nic->ionic, queue->vector);
}

/* Gives @completion its color, and writes it. @ticks is for a queue that has timestamps. */
void nic_queue_complete(struct nic *nic, struct nic_queue *queue, const void *completion, u64 ticks)
{
	struct ionic_eth_stamped entry = { .ticks = htole64(ticks) };
	size_t size = queue->stamped ? sizeof(entry) : IONIC_COMPLETION_SIZE;
	u64 address = queue->completions + queue->completed % queue->size * size;

	memcpy(entry.completion, completion, IONIC_COMPLETION_SIZE);
	if (queue->completed / queue->size % 2 == 0)
		entry.completion[IONIC_COMPLETION_SIZE - 1] |= IONIC_COMPLETION_COLOR;
	if (pci_dma_write(&nic->ionic.pci, address, (u8 *)(&entry + 1) - size, size,
			  "a completion"))
		announce(nic, queue);
}

void nic_notify(struct nic *nic, enum ionic_notice_code code)
{
	struct nic_queue *queue = nic->lif.queues[IONIC_QTYPE_NOTIFY];
	struct ionic_notice notice = { .id = htole64(queue->completed + 1), .code = htole16(code) };
	const size_t body = offsetof(struct ionic_notice, code);
	struct pci_function *pci = &nic->ionic.pci;
	u64 address;

	if (!queue->enabled || !pci_is_master(&nic->ionic.pci))
		return;
	if (code == IONIC_NOTICE_LINK) {
		notice.link = nic->lif.info.status.link;
		notice.speed = nic->lif.info.status.speed;
	}

	/* The id goes last, because it is what software polls. */
	address = queue->completions + queue->completed % queue->size * sizeof(notice);
	if (!pci_dma_write(pci, address + body, (u8 *)&notice + body, sizeof(notice) - body,
			   "an event"))
		return;
	__atomic_store_n((__le64 *)pci_dma_map(pci, address, true, "an event"), notice.id,
			 __ATOMIC_RELEASE);
	announce(nic, queue);
}
