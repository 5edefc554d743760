// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The native node's life, and its files'. Removal waits for no program: it takes each
 * file's objects away and leaves the file, which from then on answers ENODEV.
 */
#include <linux/fs.h>
#include <linux/idr.h>
#include <linux/module.h>
#include <weft/card.h>

#include "native.h"

#define CDMA_MAX_NODES	256

static DEFINE_IDA(cdma_minors);
static dev_t cdma_first_node;

/* As with uverbs, anyone may use the device: all that a process can name is its own. */
static char *cdma_devnode(const struct device *device, umode_t *mode)
{
	if (mode)
		*mode = 0666;
	return NULL;
}

WEFT_ADAPT_DEVNODE(cdma_devnode)

static struct class cdma_class = {
	.name = "cdma",
	.devnode = WEFT_ADAPTED(cdma_devnode),
};

static int cdma_open(struct inode *inode, struct file *filp)
{
	struct cdma_node *node = container_of(inode->i_cdev, struct cdma_node, cdev);
	struct cdma_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);
	int err = 0;

	if (!file)
		return -ENOMEM;
	file->node = node;
	file->mapping = filp->f_mapping;
	mutex_init(&file->lock);
	mutex_init(&file->map_lock);
	xa_init_flags(&file->handles, XA_FLAGS_ALLOC);
	xa_init(&file->pages);

	mutex_lock(&node->lock);
	file->dev = node->dev;
	if (!file->dev || cdma_failed(file->dev))
		err = -EBUSY;
	else
		list_add(&file->link, &node->files);
	mutex_unlock(&node->lock);
	if (err) {
		kfree(file);
		return err;
	}
	filp->private_data = file;
	return nonseekable_open(inode, filp);
}

static void cdma_file_disconnect(struct cdma_file *file, bool device_gone)
{
	/* mmap() cannot take the file's lock, and must not mistake this for a bad offset. */
	mutex_lock(&file->map_lock);
	file->disconnected = true;
	mutex_unlock(&file->map_lock);

	mutex_lock(&file->lock);
	if (file->events)
		cdma_native_close_context(file, device_gone);
	file->dev = NULL;
	mutex_unlock(&file->lock);
}

static int cdma_release(struct inode *inode, struct file *filp)
{
	struct cdma_file *file = filp->private_data;
	struct cdma_node *node = file->node;

	/* While it is still on the list, so that a removal waits for this to end. */
	cdma_file_disconnect(file, false);
	mutex_lock(&node->lock);
	list_del(&file->link);
	mutex_unlock(&node->lock);

	/* A mapping holds its file, so none is left. */
	if (file->dummy)
		__free_page(file->dummy);
	xa_destroy(&file->handles);
	kfree(file);
	return 0;
}

static const struct file_operations cdma_fops = {
	.owner = THIS_MODULE,
	.open = cdma_open,
	.release = cdma_release,
	.unlocked_ioctl = cdma_native_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = cdma_native_mmap,
};

static void cdma_node_free(struct device *device)
{
	struct cdma_node *node = container_of(device, struct cdma_node, device);

	weft_table_destroy(&node->queue_ids);
	kfree(node);
}

int cdma_node_add(struct cdma_dev *dev)
{
	struct cdma_node *node = kzalloc_obj(*node);
	int minor, err;

	if (!node)
		return -ENOMEM;
	/* The event for a lost device has 0 in the place of a queue. */
	weft_table_init(&node->queue_ids, 1, 1 + weft_table_capacity(&dev->jfs_pages));
	mutex_init(&node->lock);
	INIT_LIST_HEAD(&node->files);
	node->dev = dev;
	device_initialize(&node->device);
	node->device.class = &cdma_class;
	node->device.parent = &dev->pdev->dev;
	node->device.release = cdma_node_free;
	cdev_init(&node->cdev, &cdma_fops);
	node->cdev.owner = THIS_MODULE;

	minor = weft_card_unit(dev->pdev, &cdma_minors);
	if (minor < 0 || minor >= CDMA_MAX_NODES) {
		err = minor < 0 ? minor : -ENOSPC;
		goto err_put;
	}
	node->device.devt = cdma_first_node + minor;
	err = dev_set_name(&node->device, "cdma/dev.%d", minor);
	if (err)
		goto err_disconnect;
	err = cdev_device_add(&node->cdev, &node->device);
	if (err)
		goto err_disconnect;
	dev->node = node;
	return 0;

err_disconnect:
	/* It could be opened for a moment. */
	cdma_node_disconnect(node);
err_put:
	put_device(&node->device);
	return err;
}

/* On return no file has an object, a pin or a page of the device, and none will again. */
void cdma_node_disconnect(struct cdma_node *node)
{
	struct cdma_file *file;

	mutex_lock(&node->lock);
	/* This ends a drain, which holds its file's lock and cannot take ours. */
	WRITE_ONCE(node->dev, NULL);
	list_for_each_entry(file, &node->files, link)
		cdma_file_disconnect(file, true);
	mutex_unlock(&node->lock);
}

void cdma_node_remove(struct cdma_node *node)
{
	cdev_device_del(&node->cdev, &node->device);
	cdma_node_disconnect(node);
	put_device(&node->device);
}

int __init cdma_nodes_init(void)
{
	int err;

	err = alloc_chrdev_region(&cdma_first_node, 0, CDMA_MAX_NODES, cdma_class.name);
	if (err)
		return err;
	err = class_register(&cdma_class);
	if (err)
		unregister_chrdev_region(cdma_first_node, CDMA_MAX_NODES);
	return err;
}

void cdma_nodes_exit(void)
{
	class_unregister(&cdma_class);
	unregister_chrdev_region(cdma_first_node, CDMA_MAX_NODES);
}
