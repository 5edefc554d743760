// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The chip's error interrupts: which we take, what repairs each, and what the log calls it.
 */
#include "internal.h"

/* A SerDes has no clock until it is set up, and the logic analyser is for its makers. */
#define HFI_HWERR_WANTED \
	(~(HFI_HWERR_SERDES_CLOCK(0) | HFI_HWERR_SERDES_CLOCK(1) | HFI_HWERR_ANALYSER))

#define HFI_ERR_OVERFLOWS	(HFI_ERR_HEADERS_FULL | HFI_ERR_EAGER_FULL)
#define HFI_OVERFLOW_PAUSE	(HZ / 50)

/* These leave a send buffer busy until it is disarmed. */
#define HFI_ERR_BUFFERS								\
	(HFI_ERR_VL15_MISUSE | HFI_ERR_VL_MISMATCH | HFI_ERR_ARMLAUNCH |	\
	 HFI_ERR_TRIGGER | HFI_ERR_SDMA_VL15 | HFI_ERR_SDMA_WRONG_PORT)
#define HFI_PERR_DROPPED	(HFI_PERR_SEND_DROPPED_DATA | HFI_PERR_SEND_DROPPED_SMP)
#define HFI_PERR_BUFFERS							\
	(HFI_PERR_SEND_HEADER | HFI_PERR_VL15_MISUSE | HFI_PERR_DROPPED |	\
	 HFI_PERR_SEND_BUFFER_MISUSE | HFI_PERR_SEND_BAD_VL |			\
	 HFI_PERR_SEND_PACKET_NUMBER | HFI_PERR_SEND_LENGTH |			\
	 HFI_PERR_SEND_UNDERRUN | HFI_PERR_SEND_TOO_LONG | HFI_PERR_SEND_TOO_SHORT)

struct hfi_error_name {
	u64 bits;
	const char *name;
};

static const struct hfi_error_name hfi_hardware_errors[] = {
	{ HFI_HWERR_SELF_TEST, "the memory self-test failed" },
	{ HFI_HWERR_TEMPERATURE, "the chip is too hot" },
	{ HFI_HWERR_MEMORY, "error in the chip's memory" },
	{ HFI_HWERR_PCIE_CLOCK, "the PCI Express clock was lost" },
	{ HFI_HWERR_PCIE_PARITY, "PCI Express parity error" },
	{ HFI_HWERR_PCIE_TIMEOUT, "PCI Express completion timeout" },
	{ HFI_HWERR_PCIE_POISONED, "poisoned PCI Express packet" },
	{ HFI_HWERR_SDMA_READ(0) | HFI_HWERR_SDMA_READ(1), "send DMA could not read memory" },
	{ HFI_HWERR_LINK_PARITY, "parity error on the way to a link" },
	{ U64_MAX, "hardware error" },
};

static const struct hfi_error_name hfi_device_errors[] = {
	{ HFI_ERR_BAD_ADDRESS, "access to a register that does not exist" },
	{ HFI_ERR_ARMLAUNCH, "store to a send buffer that was leaving" },
	{ HFI_ERR_TRIGGER, "wrong trigger for a send buffer" },
	{ HFI_ERR_BUFFERS, "packet for the wrong lane or port" },
	{ U64_MAX, "unexpected error" },
};

static const struct hfi_error_name hfi_port_errors[] = {
	{ HFI_PERR_SDMA_ALL, "send DMA refused a descriptor" },
	{ HFI_PERR_SEND_HEADER, "a packet failed the header checks" },
	{ HFI_PERR_SEND_BAD_VL | HFI_PERR_VL15_MISUSE, "packet for the wrong lane" },
	{ HFI_PERR_SEND_LENGTH | HFI_PERR_SEND_TOO_LONG | HFI_PERR_SEND_TOO_SHORT,
	  "packet of the wrong length" },
	{ U64_MAX, "unexpected error" },
};

/* Names the gravest of @errors, which is not 0. */
static const char *hfi_error_name(const struct hfi_error_name *names, u64 errors)
{
	while (!(names->bits & errors))
		names++;
	return names->name;
}

static void hfi_hardware_error(struct hfi_dev *dev)
{
	u64 errors = hfi_read(dev, HFI_REG_HWERR_STATUS);
	const char *name;

	hfi_write(dev, HFI_REG_HWERR_CLEAR, errors & ~HFI_HWERR_SELF_TEST);
	errors &= HFI_HWERR_WANTED;
	if (!errors)
		return;

	name = hfi_error_name(hfi_hardware_errors, errors);
	if (errors & HFI_HWERR_SELF_TEST || hfi_read(dev, HFI_REG_CONTROL) & HFI_CONTROL_FREEZE) {
		hfi_write(dev, HFI_REG_HWERR_MASK, 0);
		weft_device_fail(&dev->wdev, name);
	} else {
		dev_err_ratelimited(&dev->pdev->dev, "%s (%#llx)\n", name, errors);
	}
}

/*
 * Each dropped packet would interrupt, and so take the CPU from whoever has to empty the queue.
 * An overflow during the pause stays in the status register, and interrupts when the pause ends.
 */
static void hfi_overflow_pause(struct hfi_dev *dev)
{
	hfi_write(dev, HFI_REG_ERR_MASK, ~HFI_ERR_OVERFLOWS);
	mod_timer(&dev->overflow_timer, jiffies + HFI_OVERFLOW_PAUSE);
}

static void hfi_overflow_resume(struct timer_list *timer)
{
	hfi_write(container_of(timer, struct hfi_dev, overflow_timer), HFI_REG_ERR_MASK, U64_MAX);
}

void hfi_errors_interrupt(struct hfi_dev *dev)
{
	u64 errors = hfi_read(dev, HFI_REG_ERR_STATUS);
	u64 news = errors & ~(HFI_ERR_HARDWARE | HFI_ERR_OVERFLOWS | HFI_ERR_RESET);

	if (errors & HFI_ERR_HARDWARE)
		hfi_hardware_error(dev);
	if (errors & HFI_ERR_RESET)
		weft_device_fail(&dev->wdev, "it was reset");
	if (errors & HFI_ERR_OVERFLOWS)
		hfi_overflow_pause(dev);
	hfi_write(dev, HFI_REG_ERR_CLEAR, errors);

	/* A process's own mistakes are for it to hear of, not for the log. */
	if (errors & HFI_ERR_BUFFERS && !hfi_pio_recover(dev))
		news &= ~HFI_ERR_BUFFERS;
	/* The chip does not say whose queue is full, and its owner may be asleep. */
	if (errors & HFI_ERR_OVERFLOWS)
		hfi_ctxts_interrupt(dev, HFI_INT_URGENT_ALL);
	if (news)
		dev_warn_ratelimited(&dev->pdev->dev, "%s (%#llx)\n",
				     hfi_error_name(hfi_device_errors, news), news);
}

void hfi_port_errors_interrupt(struct hfi_port *port)
{
	u64 errors = hfi_port_read(port, HFI_PORT_REG_ERR_STATUS);
	/* Packets are dropped whenever a link goes down. */
	u64 news = errors & ~(HFI_PERR_RCV_ALL | HFI_PERR_LINK_CHANGED | HFI_PERR_SDMA_HALTED |
			      HFI_PERR_DROPPED);

	if (errors & HFI_PERR_SEND_HEADER)
		hfi_port_write(port, HFI_PORT_REG_CHECK_SYMPTOM, 0);
	hfi_port_write(port, HFI_PORT_REG_ERR_CLEAR, errors);

	if (errors & HFI_PERR_BUFFERS && !hfi_pio_recover(port->dev))
		news &= ~HFI_PERR_BUFFERS;
	if (errors & HFI_PERR_SDMA_ALL)
		hfi_sdma_halted(port);
	if (errors & HFI_PERR_LINK_CHANGED)
		hfi_link_interrupt(port);
	if (news)
		hfi_port_warn(port, "%s (%#llx)\n", hfi_error_name(hfi_port_errors, news), news);
}

/* Resetting a PCS cuts a packet short, which would freeze the chip. */
void hfi_errors_ignore_pcs(struct hfi_dev *dev, bool ignore)
{
	if (!ignore)
		hfi_write(dev, HFI_REG_HWERR_CLEAR, HFI_HWERR_NO_END_OF_PACKET);
	hfi_write(dev, HFI_REG_HWERR_MASK,
		  HFI_HWERR_WANTED & ~(ignore ? HFI_HWERR_NO_END_OF_PACKET : 0));
}

int hfi_errors_init(struct hfi_dev *dev)
{
	struct hfi_port *port;

	if (hfi_read(dev, HFI_REG_HWERR_STATUS) & HFI_HWERR_SELF_TEST)
		return dev_err_probe(&dev->pdev->dev, -EIO, "the memory self-test failed\n");
	if (!(hfi_read(dev, HFI_REG_EXT_STATUS) & (HFI_EXT_SELF_TEST_DONE | HFI_EXT_SELF_TEST_OFF)))
		dev_warn(&dev->pdev->dev, "the memory self-test did not finish\n");

	timer_setup(&dev->overflow_timer, hfi_overflow_resume, 0);
	hfi_write(dev, HFI_REG_INT_CLEAR, U64_MAX);
	hfi_write(dev, HFI_REG_INT_GRANTED, U64_MAX);
	hfi_write(dev, HFI_REG_VECTOR_CLEAR, U64_MAX);
	hfi_write(dev, HFI_REG_DIAG_CONTROL, 0);
	hfi_write(dev, HFI_REG_HWERR_CLEAR, ~HFI_HWERR_SELF_TEST);
	hfi_write(dev, HFI_REG_HWERR_MASK, HFI_HWERR_WANTED);
	hfi_write(dev, HFI_REG_ERR_CLEAR, U64_MAX);
	hfi_write(dev, HFI_REG_ERR_MASK, U64_MAX);
	for (port = dev->ports; port; port = hfi_next_port(port)) {
		hfi_port_write(port, HFI_PORT_REG_ERR_CLEAR, U64_MAX);
		/* Bad packets from the wire are counted. They need not each interrupt. */
		hfi_port_write(port, HFI_PORT_REG_ERR_MASK, ~HFI_PERR_RCV_ALL);
	}
	return 0;
}

/* Interrupts have ended. */
void hfi_errors_stop(struct hfi_dev *dev)
{
	timer_delete_sync(&dev->overflow_timer);
}
