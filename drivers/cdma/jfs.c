// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * JFSs, which are send rings, and CTPs, the paths that they send on.
 */
#include <linux/log2.h>
#include <linux/random.h>

#include "cdma.h"

static struct cdma_ctp_command cdma_ctp_encode(const struct cdma_ctp *ctp)
{
	return (struct cdma_ctp_command){
		.short_source = cpu_to_le32(1),
		.source_eid = { cpu_to_le32(ctp->source) },
		.source_cna = cpu_to_le32(ctp->source_cna),
		.short_destination = cpu_to_le32(1),
		.destination_eid = { cpu_to_le32(ctp->destination) },
		.destination_cna = cpu_to_le32(ctp->destination_cna),
		.kind = le32_encode_bits(CDMA_CTP_ROUTE_CNA, CDMA_CTP_ROUTE) |
			le32_encode_bits(CDMA_CTP_TRANSPORT_CTP, CDMA_CTP_TRANSPORT),
		.tpn = cpu_to_le32(ctp->tpn),
	};
}

static bool cdma_has_eid(const struct cdma_dev *dev, u32 eid)
{
	u32 i;

	for (i = 0; i < dev->caps.endpoint_count; i++)
		if (dev->caps.endpoints[i].eid == eid)
			return true;
	return false;
}

/* The caller fills in all but the TPN, and need not have checked it. */
int cdma_ctp_create(struct cdma_dev *dev, struct cdma_ctp *ctp)
{
	struct cdma_ctp_command command = cdma_ctp_encode(ctp);
	int err;

	if (!cdma_has_eid(dev, ctp->source)) {
		ibdev_dbg(&dev->ibdev, "source EID %#x is not the device's\n", ctp->source);
		return -EINVAL;
	}
	if (ctp->destination > FIELD_MAX(CDMA_EID)) {
		ibdev_dbg(&dev->ibdev, "destination EID %#x is out of range\n", ctp->destination);
		return -EINVAL;
	}
	err = cdma_cmd(dev, CDMA_CMD_CREATE_CTP, &command, sizeof(command));
	if (err)
		return err;
	ctp->tpn = le32_get_bits(command.short_source, CDMA_TPN);
	if (!ctp->tpn) {
		ibdev_dbg(&dev->ibdev, "the device gave the CTP no number\n");
		return -EIO;
	}
	return 0;
}

/* No started JFS uses it. It need not have been created. */
void cdma_ctp_destroy(struct cdma_dev *dev, struct cdma_ctp *ctp)
{
	struct cdma_ctp_command command = cdma_ctp_encode(ctp);

	if (ctp->tpn && cdma_cmd(dev, CDMA_CMD_DESTROY_CTP, &command, sizeof(command)))
		weft_device_fail(&dev->wdev, "it would not destroy a CTP");
	*ctp = (struct cdma_ctp){};
}

/* Pins the ring, of which the device knows no more until cdma_jfs_start(). */
int cdma_jfs_create(struct cdma_dev *dev, struct cdma_jfs *jfs, u64 address, u32 blocks)
{
	jfs->address = address;
	jfs->blocks = blocks;
	return cdma_ring_pin(dev, &jfs->ring, address, blocks, dev->caps.max_blocks,
			     CDMA_BLOCK_SIZE);
}

void cdma_jfs_destroy(struct cdma_dev *dev, struct cdma_jfs *jfs)
{
	cdma_jfs_stop(dev, jfs);
	cdma_region_destroy(dev, &jfs->ring);
}

static u32 cdma_jfs_retries(const struct cdma_jfs_config *config)
{
	return FIELD_PREP(CDMA_JFS_TIMEOUT, config->timeout) |
	       FIELD_PREP(CDMA_JFS_RNR_RETRIES, config->rnr_retries);
}

static u32 cdma_jfs_setup(const struct cdma_jfs *jfs, const struct cdma_jfs_config *config)
{
	return cdma_jfs_retries(config) |
	       FIELD_PREP(CDMA_JFS_TYPE, config->type) |
	       FIELD_PREP(CDMA_JFS_SHIFT, ilog2(jfs->blocks)) |
	       FIELD_PREP(CDMA_JFS_SL, config->priority & FIELD_MAX(CDMA_JFS_SL)) |
	       FIELD_PREP(CDMA_JFS_STATE, config->state) |
	       FIELD_PREP(CDMA_JFS_TID_LOW, jfs->ring.tid & FIELD_MAX(CDMA_JFS_TID_LOW));
}

/* Has the device serve the ring, from its first block. */
int cdma_jfs_start(struct cdma_dev *dev, struct cdma_jfs *jfs, const struct cdma_jfs_config *config)
{
	u32 ring = FIELD_PREP(CDMA_JFS_TID_HIGH, jfs->ring.tid >> CDMA_JFS_TID_LOW_BITS) |
		   FIELD_PREP(CDMA_JFS_SUSPEND_ON_ERROR, config->suspend_on_error) |
		   FIELD_PREP(CDMA_JFS_UNORDERED, config->unordered);
	__le32 sequence = le32_encode_bits(get_random_u16(), CDMA_JFS_SEQUENCE);
	const struct cdma_jfs_context context = {
		.setup = cpu_to_le32(cdma_jfs_setup(jfs, config)),
		.ring = cpu_to_le32(ring | lower_32_bits(jfs->address)),
		.address_high = cpu_to_le32(upper_32_bits(jfs->address)),
		.jfc = le32_encode_bits(config->jfc->object.number, CDMA_JFS_JFC),
		.source = le32_encode_bits(config->eid_index, CDMA_JFS_EID_INDEX),
		.user_data = { cpu_to_le32(lower_32_bits(config->user_data)),
			       cpu_to_le32(upper_32_bits(config->user_data)) },
		.tpn = cpu_to_le32(config->ctp->tpn),
		.remote_eid = cpu_to_le32(config->ctp->destination),
		.remote_tid = cpu_to_le32(config->remote_tid),
		.send_sequence = sequence,
		.receive_sequence = sequence,
		.credit = le32_encode_bits(CDMA_JFS_INITIAL_CREDIT, CDMA_JFS_CREDIT),
		.peer = le32_encode_bits(config->peer, CDMA_JFS_PEER),
		.domain = cpu_to_le32(config->domain),
		.flags = le32_encode_bits(config->rights, CDMA_JFS_RIGHTS) |
			 le32_encode_bits(config->verbs, CDMA_JFS_VERBS),
	};
	int err;

	/* First, because the doorbell may be mapped already, and its misuse is an event. */
	weft_table_publish(&dev->jfs_pages, &jfs->object);
	err = cdma_mailbox_write(dev, CDMA_CREATE_JFS, cdma_jfs_id(jfs), &context, sizeof(context));
	if (err)
		weft_table_unpublish(&dev->jfs_pages, &jfs->object);
	jfs->started = !err;
	return err;
}

/* Gives a started JFS of the verbs the timeout, the retries and the rights of @config. */
int cdma_jfs_update(struct cdma_dev *dev, struct cdma_jfs *jfs,
		    const struct cdma_jfs_config *config)
{
	const struct cdma_jfs_update update = {
		.setup = cpu_to_le32(cdma_jfs_retries(config)),
		.flags = le32_encode_bits(config->rights, CDMA_JFS_RIGHTS),
	};

	return cdma_mailbox_write(dev, CDMA_UPDATE_JFS, cdma_jfs_id(jfs), &update, sizeof(update));
}

/* Abandons what is outstanding. On return the handler is not running, and will not be called. */
void cdma_jfs_stop(struct cdma_dev *dev, struct cdma_jfs *jfs)
{
	if (!jfs->started)
		return;
	cdma_mailbox_release(dev, CDMA_DESTROY_JFS, cdma_jfs_id(jfs));
	weft_table_unpublish(&dev->jfs_pages, &jfs->object);
	jfs->started = false;
}

/* Puts a started JFS in the error state. */
int cdma_jfs_flush(struct cdma_dev *dev, struct cdma_jfs *jfs)
{
	struct cdma_jfs_modify modify = {
		.values = { le32_encode_bits(CDMA_JFS_ERROR, CDMA_JFS_STATE) },
	};

	memset(modify.keep, 0xff, sizeof(modify.keep));
	le32p_replace_bits(&modify.keep[0], 0, CDMA_JFS_STATE);
	return cdma_mailbox_write(dev, CDMA_MODIFY_JFS, cdma_jfs_id(jfs), &modify, sizeof(modify));
}

int cdma_jfs_query(struct cdma_dev *dev, struct cdma_jfs *jfs, struct cdma_jfs_status *status)
{
	struct cdma_jfs_context context;
	int err;

	err = cdma_mailbox_read(dev, CDMA_QUERY_JFS, cdma_jfs_id(jfs), &context, sizeof(context));
	if (err)
		return err;
	status->state = le32_get_bits(context.setup, CDMA_JFS_STATE);
	status->idle = le32_get_bits(context.producer, CDMA_JFS_PI) ==
		       le32_get_bits(context.consumer, CDMA_JFS_CI);
	return 0;
}
