// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The command ring, and the mailbox commands that are posted through it.
 *
 * A command that gets no answer may still run later, so the device is then stopped:
 * any memory that a failed command referred to may be freed at once.
 */
#include <linux/dma-mapping.h>
#include <linux/iopoll.h>

#include "cdma.h"

#define CDMA_RING_DEPTH		(CDMA_PAGE_SIZE / sizeof(struct cdma_descriptor))
#define CDMA_DATA_OFFSET	offsetof(struct cdma_descriptor, data)
#define CDMA_POLL_US		20
#define CDMA_TIMEOUT_US		(CDMA_CMD_TIMEOUT_MS * USEC_PER_MSEC)

static_assert(CDMA_RING_DEPTH > CDMA_CMD_MAX_DESCRIPTORS);

static bool cdma_cmd_check(struct weft_cmdq *mailbox)
{
	struct cdma_dev *dev = container_of(mailbox, struct cdma_dev, mailbox);

	cdma_check_status(dev);
	return !cdma_failed(dev);
}

int cdma_cmd_start(struct cdma_dev *dev)
{
	struct device *device = &dev->pdev->dev;
	struct cdma_cmd_ring *ring = &dev->ring;
	int err;

	err = weft_cmdq_init(&dev->mailbox, device, 1, cdma_cmd_check);
	if (err)
		return err;
	ring->descriptors = dma_alloc_coherent(device, CDMA_PAGE_SIZE, &ring->dma, GFP_KERNEL);
	if (!ring->descriptors) {
		weft_cmdq_destroy(&dev->mailbox, device);
		return -ENOMEM;
	}
	mutex_init(&ring->lock);

	writel(lower_32_bits(ring->dma), dev->regs + CDMA_REG_CMD_BASE_LOW);
	writel(upper_32_bits(ring->dma), dev->regs + CDMA_REG_CMD_BASE_HIGH);
	writel(CDMA_RING_DEPTH / CDMA_CMD_DEPTH_UNIT, dev->regs + CDMA_REG_CMD_DEPTH);
	return 0;
}

/* The device has been reset or stopped. */
void cdma_cmd_free(struct cdma_dev *dev)
{
	dma_free_coherent(&dev->pdev->dev, CDMA_PAGE_SIZE, dev->ring.descriptors, dev->ring.dma);
	weft_cmdq_destroy(&dev->mailbox, &dev->pdev->dev);
}

static const char *cdma_cmd_name(enum cdma_cmd_opcode opcode)
{
	switch (opcode) {
	case CDMA_CMD_FIRMWARE_VERSION:
		return "FIRMWARE_VERSION";
	case CDMA_CMD_RESOURCES:
		return "RESOURCES";
	case CDMA_CMD_POST_MAILBOX:
		return "POST_MAILBOX";
	case CDMA_CMD_MAILBOX_STATUS:
		return "MAILBOX_STATUS";
	case CDMA_CMD_LIMITS:
		return "LIMITS";
	case CDMA_CMD_EIDS:
		return "EIDS";
	case CDMA_CMD_CREATE_CTP:
		return "CREATE_CTP";
	case CDMA_CMD_DESTROY_CTP:
		return "DESTROY_CTP";
	}
	return "command";
}

static const char *const cdma_mailbox_names[] = {
	[CDMA_CREATE_JFS] = "CREATE_JFS",
	[CDMA_MODIFY_JFS] = "MODIFY_JFS",
	[CDMA_UPDATE_JFS] = "UPDATE_JFS",
	[CDMA_QUERY_JFS] = "QUERY_JFS",
	[CDMA_DESTROY_JFS] = "DESTROY_JFS",
	[CDMA_CREATE_JFC] = "CREATE_JFC",
	[CDMA_QUERY_JFC] = "QUERY_JFC",
	[CDMA_DESTROY_JFC] = "DESTROY_JFC",
	[CDMA_CREATE_AEQ] = "CREATE_AEQ",
	[CDMA_DESTROY_AEQ] = "DESTROY_AEQ",
	[CDMA_CREATE_CEQ] = "CREATE_CEQ",
	[CDMA_DESTROY_CEQ] = "DESTROY_CEQ",
	[CDMA_CREATE_REGION] = "CREATE_REGION",
	[CDMA_EXTEND_REGION] = "EXTEND_REGION",
	[CDMA_DESTROY_REGION] = "DESTROY_REGION",
};

static const char *cdma_result_name(unsigned int result)
{
	switch (result) {
	case CDMA_RESULT_NO_OBJECT:
		return "no such object";
	case CDMA_RESULT_FAILED:
		return "internal error";
	case CDMA_RESULT_BUSY:
		return "busy";
	case CDMA_RESULT_EXISTS:
		return "the object exists";
	case CDMA_RESULT_INVALID:
		return "invalid";
	case CDMA_RESULT_UNSUPPORTED:
		return "unsupported";
	default:
		return "unknown result";
	}
}

static int cdma_errno(struct cdma_dev *dev, const char *name, u32 number, unsigned int result)
{
	if (result == CDMA_RESULT_OK)
		return 0;
	/* Programs can bring this about at will, so it is not logged. */
	if (result == CDMA_RESULT_NO_ROOM)
		return -ENOMEM;
	dev_err_ratelimited(&dev->pdev->dev, "%s %#x failed: %s (%u)\n", name, number,
			    cdma_result_name(result), result);
	return -EIO;
}

static int cdma_ring_run(struct cdma_dev *dev, enum cdma_cmd_opcode opcode, void *data, size_t size)
{
	struct cdma_cmd_ring *ring = &dev->ring;
	struct cdma_descriptor *first = &ring->descriptors[ring->tail];
	size_t room = (CDMA_RING_DEPTH - ring->tail) * sizeof(*first) - CDMA_DATA_OFFSET;
	bool has_reply = opcode != CDMA_CMD_POST_MAILBOX && opcode != CDMA_CMD_DESTROY_CTP;
	void *start = (void *)ring->descriptors + ring->tail * sizeof(*first) + CDMA_DATA_OFFSET;
	size_t count = CDMA_CMD_DESCRIPTORS(size), before_wrap = min(size, room);
	u32 head;

	*first = (struct cdma_descriptor){
		.opcode = cpu_to_le16(opcode),
		.flags = CDMA_CMD_IN | CDMA_CMD_NO_INTERRUPT | (count > 1 ? CDMA_CMD_NEXT : 0) |
			 (has_reply ? CDMA_CMD_READ : 0),
		.count = count,
	};
	memcpy(start, data, before_wrap);
	memcpy(ring->descriptors, data + before_wrap, size - before_wrap);
	ring->tail = (ring->tail + count) % CDMA_RING_DEPTH;

	/* These two accessors order the descriptors before the tail, and after the head. */
	writel(ring->tail, dev->regs + CDMA_REG_CMD_TAIL);
	readl_poll_timeout(dev->regs + CDMA_REG_CMD_HEAD, head,
			   head == ring->tail || !cdma_cmd_check(&dev->mailbox), CDMA_POLL_US,
			   CDMA_TIMEOUT_US);
	if (head != ring->tail || !(first->flags & CDMA_CMD_DONE)) {
		cdma_check_status(dev);
		weft_device_fail(&dev->wdev, "a command got no answer");
		return -EIO;
	}

	if (has_reply) {
		memcpy(data, start, before_wrap);
		memcpy(data + before_wrap, ring->descriptors, size - before_wrap);
	}
	return cdma_errno(dev, cdma_cmd_name(opcode), 0, le16_to_cpu(first->result));
}

static int cdma_ring_cmd(struct cdma_dev *dev, enum cdma_cmd_opcode opcode, void *data, size_t size)
{
	int err;

	mutex_lock(&dev->ring.lock);
	err = cdma_failed(dev) ? -EIO : cdma_ring_run(dev, opcode, data, size);
	mutex_unlock(&dev->ring.lock);
	return err;
}

/* @data is the structure that @opcode names, and receives the reply if there is one. */
int cdma_cmd(struct cdma_dev *dev, enum cdma_cmd_opcode opcode, void *data, size_t size)
{
	int err = cdma_ring_cmd(dev, opcode, data, size);

	weft_report_command(&dev->wdev, cdma_cmd_name(opcode), 0, err);
	return err;
}

static int cdma_mailbox_state(struct cdma_dev *dev)
{
	struct cdma_mailbox_post reply = {};
	int err;

	err = cdma_ring_cmd(dev, CDMA_CMD_MAILBOX_STATUS, &reply, sizeof(reply));
	if (err)
		return err;
	return le32_to_cpu(reply.state) & (CDMA_MAILBOX_RUNNING | CDMA_MAILBOX_SUCCEEDED);
}

/* Returns the device's result, or a negative errno if it gave none. */
static int cdma_mailbox_wait(struct cdma_dev *dev, struct weft_cmd_slot *slot)
{
	int state, err;

	if (dev->mailbox.eq) {
		err = weft_cmd_wait(&dev->mailbox, slot, CDMA_CMD_TIMEOUT_MS);
		if (err)
			return err;
		return slot->status;
	}

	if (readx_poll_timeout(cdma_mailbox_state, dev, state,
			       state < 0 || !(state & CDMA_MAILBOX_RUNNING), CDMA_POLL_US,
			       CDMA_TIMEOUT_US))
		return -ETIMEDOUT;
	if (state < 0)
		return state;
	return state & CDMA_MAILBOX_SUCCEEDED ? CDMA_RESULT_OK : CDMA_RESULT_FAILED;
}

static int cdma_mailbox_run(struct cdma_dev *dev, struct weft_cmd_slot *slot,
			    enum cdma_mailbox_opcode opcode, u32 number)
{
	struct cdma_mailbox_post post = {
		.address = cpu_to_le64(slot->in.dma),
		.command = le32_encode_bits(opcode, CDMA_MAILBOX_OPCODE) |
			   le32_encode_bits(number, CDMA_MAILBOX_NUMBER),
		.control = le32_encode_bits(slot->token, CDMA_MAILBOX_SEQUENCE) |
			   le32_encode_bits(!!dev->mailbox.eq, CDMA_MAILBOX_BY_EVENT) |
			   le32_encode_bits(dev->caps.function, CDMA_MAILBOX_FUNCTION),
	};
	const char *name = cdma_mailbox_names[opcode];
	int err, result;

	err = cdma_ring_cmd(dev, CDMA_CMD_POST_MAILBOX, &post, sizeof(post));
	if (!err) {
		result = cdma_mailbox_wait(dev, slot);
		if (result < 0)
			weft_device_fail(&dev->wdev, "a mailbox command got no answer");
		err = result < 0 ? -EIO : cdma_errno(dev, name, number, result);
	}
	weft_report_command(&dev->wdev, name, number, err);
	return err;
}

int cdma_mailbox_write(struct cdma_dev *dev, enum cdma_mailbox_opcode opcode, u32 number,
		       const void *in, size_t size)
{
	struct weft_cmd_slot *slot = weft_cmd_get(&dev->mailbox);
	int err;

	if (!slot)
		return -EIO;
	if (in)
		memcpy(slot->in.cpu, in, size);
	err = cdma_mailbox_run(dev, slot, opcode, number);
	weft_cmd_put(&dev->mailbox, slot);
	return err;
}

int cdma_mailbox_read(struct cdma_dev *dev, enum cdma_mailbox_opcode opcode, u32 number, void *out,
		      size_t size)
{
	struct weft_cmd_slot *slot = weft_cmd_get(&dev->mailbox);
	int err;

	if (!slot)
		return -EIO;
	/* What the device leaves out must not be another process's context. */
	memset(slot->in.cpu, 0, size);
	err = cdma_mailbox_run(dev, slot, opcode, number);
	memcpy(out, slot->in.cpu, size);
	weft_cmd_put(&dev->mailbox, slot);
	return err;
}

/* On return the device cannot use the object, even if the command failed. */
void cdma_mailbox_release(struct cdma_dev *dev, enum cdma_mailbox_opcode opcode, u32 number)
{
	if (cdma_mailbox_write(dev, opcode, number, NULL, 0))
		weft_device_fail(&dev->wdev, "it would not destroy an object");
}
