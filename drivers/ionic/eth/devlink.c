// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * devlink: what the card is, and replacing its firmware.
 */
#include <linux/delay.h>
#include <linux/firmware.h>

#include "net.h"

/* Installing takes about half a minute, unless the image also has new logic for the board. */
#define IONIC_INSTALL_SECONDS	(25 * 60)
#define IONIC_ACTIVATE_SECONDS	30
#define IONIC_FLASH_POLL_MS	100
#define IONIC_PIECES_PER_REPORT	256

/* One update, which must not go on with a device other than the one that it began with. */
struct ionic_flash {
	struct ionic_net *net;
	unsigned int attachment;
};

static struct ionic_net *ionic_devlink_net(struct devlink *devlink)
{
	return *(struct ionic_net **)devlink_priv(devlink);
}

static int ionic_put_fixed(struct devlink_info_req *request, const char *name, u8 value)
{
	char text[sizeof("0xff")];

	snprintf(text, sizeof(text), "0x%x", value);
	return devlink_info_version_fixed_put(request, name, text);
}

static int ionic_put_info(struct devlink_info_req *request, const struct ionic_dev *dev)
{
	int err;

	err = devlink_info_serial_number_put(request, dev->serial);
	if (err)
		return err;
	err = ionic_put_fixed(request, DEVLINK_INFO_VERSION_GENERIC_ASIC_ID, dev->asic);
	if (err)
		return err;
	err = ionic_put_fixed(request, DEVLINK_INFO_VERSION_GENERIC_ASIC_REV, dev->asic_revision);
	if (err)
		return err;
	return devlink_info_version_running_put(request, DEVLINK_INFO_VERSION_GENERIC_FW,
						dev->fw_version);
}

static int ionic_devlink_info(struct devlink *devlink, struct devlink_info_req *request,
			      struct netlink_ext_ack *extack)
{
	struct ionic_net *net = ionic_devlink_net(devlink);
	int err;

	err = weft_devlink_name_driver(request, KBUILD_MODNAME);
	if (err)
		return err;

	mutex_lock(&net->lock);
	if (net->dev)
		err = ionic_put_info(request, net->dev);
	mutex_unlock(&net->lock);
	return err;
}

/* The lock is held for only one command, so that filters can change and the device can go. */
static struct ionic_dev *ionic_flash_lock(const struct ionic_flash *flash)
{
	struct ionic_net *net = flash->net;

	mutex_lock(&net->lock);
	return net->attachments == flash->attachment ? ionic_net_live_dev(net) : NULL;
}

static int ionic_flash_piece(const struct ionic_flash *flash, const u8 *image, u32 offset, u32 size)
{
	const union ionic_cmd cmd = {
		.fw_download = {
			.opcode = IONIC_CMD_FW_DOWNLOAD,
			.offset = cpu_to_le32(offset),
			.address = cpu_to_le64(IONIC_REG_CMD_DATA - IONIC_REG_CMD_GO),
			.length = cpu_to_le32(size),
		},
	};
	struct ionic_dev *dev = ionic_flash_lock(flash);
	int err = -ENETDOWN;

	if (dev)
		err = ionic_mmio_exchange(dev, &cmd, image + offset, size, NULL, 0);
	mutex_unlock(&flash->net->lock);
	return err;
}

static int ionic_flash_download(const struct ionic_flash *flash, const struct firmware *image)
{
	size_t offset = 0, size;
	u32 pieces;
	int err;

	for (pieces = 0; offset < image->size; pieces++, offset += size) {
		if (pieces % IONIC_PIECES_PER_REPORT == 0)
			devlink_flash_update_status_notify(flash->net->devlink, "Downloading", NULL,
							   offset, image->size);
		size = min_t(size_t, image->size - offset, IONIC_CMD_DATA_SIZE);
		err = ionic_flash_piece(flash, image->data, offset, size);
		if (err)
			return err;
	}
	return 0;
}

/* Repeats the command for as long as the firmware is busy. */
static int ionic_flash_control(const struct ionic_flash *flash, enum ionic_fw_operation operation,
			       u8 slot, unsigned long deadline, struct ionic_result *result)
{
	const union ionic_cmd cmd = {
		.fw_control = {
			.opcode = IONIC_CMD_FW_CONTROL,
			.operation = operation,
			.slot = slot,
		},
	};

	for (;;) {
		struct ionic_dev *dev = ionic_flash_lock(flash);
		int err = dev ? ionic_mmio_try(dev, &cmd, result) : -ENETDOWN;

		mutex_unlock(&flash->net->lock);
		if (err != -EAGAIN)
			return err;
		if (time_after(jiffies, deadline))
			return -ETIMEDOUT;
		msleep(IONIC_FLASH_POLL_MS);
	}
}

static int ionic_flash_install(const struct ionic_flash *flash, u8 *slot)
{
	unsigned long deadline = jiffies + IONIC_INSTALL_SECONDS * HZ;
	struct ionic_result result;
	int err;

	devlink_flash_update_timeout_notify(flash->net->devlink, "Installing", NULL,
					    IONIC_INSTALL_SECONDS);
	err = ionic_flash_control(flash, IONIC_FW_INSTALL, 0, deadline, &result);
	if (err)
		return err;
	*slot = result.fw_slot;
	return ionic_flash_control(flash, IONIC_FW_INSTALL_STATUS, 0, deadline, &result);
}

static int ionic_flash_activate(const struct ionic_flash *flash, u8 slot)
{
	unsigned long deadline = jiffies + IONIC_ACTIVATE_SECONDS * HZ;
	struct ionic_result result;
	int err;

	devlink_flash_update_timeout_notify(flash->net->devlink, "Activating", NULL,
					    IONIC_ACTIVATE_SECONDS);
	err = ionic_flash_control(flash, IONIC_FW_ACTIVATE, slot, deadline, &result);
	if (err)
		return err;
	return ionic_flash_control(flash, IONIC_FW_ACTIVATE_STATUS, 0, deadline, &result);
}

static int ionic_devlink_flash(struct devlink *devlink, struct devlink_flash_update_params *params,
			       struct netlink_ext_ack *extack)
{
	struct ionic_flash flash = { .net = ionic_devlink_net(devlink) };
	int err;
	u8 slot;

	if (!params->fw->size || params->fw->size > U32_MAX) {
		NL_SET_ERR_MSG_MOD(extack, "no firmware has the size of that file");
		return -EINVAL;
	}
	mutex_lock(&flash.net->lock);
	flash.attachment = flash.net->attachments;
	mutex_unlock(&flash.net->lock);

	err = ionic_flash_download(&flash, params->fw);
	if (err) {
		NL_SET_ERR_MSG_MOD(extack, "the card did not take the whole image");
		return err;
	}
	err = ionic_flash_install(&flash, &slot);
	if (err) {
		NL_SET_ERR_MSG_MOD(extack, "the image was not installed, so the old one stays");
		return err;
	}
	err = ionic_flash_activate(&flash, slot);
	if (err)
		NL_SET_ERR_MSG_MOD(extack, "the image is installed, but the card may not boot it");
	return err;
}

static const struct devlink_ops ionic_devlink_ops = {
	.info_get = ionic_devlink_info,
	.flash_update = ionic_devlink_flash,
};

int ionic_devlink_register(struct ionic_net *net)
{
	net->devlink = devlink_alloc(&ionic_devlink_ops, sizeof(net), net->netdev->dev.parent);
	if (!net->devlink)
		return -ENOMEM;
	*(struct ionic_net **)devlink_priv(net->devlink) = net;
	devlink_register(net->devlink);
	return 0;
}

void ionic_devlink_unregister(struct ionic_net *net)
{
	devlink_unregister(net->devlink);
	devlink_free(net->devlink);
}
