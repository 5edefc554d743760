// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The SerDes of a port. No data sheet is public, so the values, their order and the pauses are
 * those that are known to train a link; Documentation/families/hfi-registers.rst tells how that is
 * checked.
 */
#include <linux/delay.h>
#include <linux/iopoll.h>

#include "internal.h"

#define HFI_AHB_TIMEOUT_US		1000
#define HFI_CALIBRATION_POLL_US		(20 * USEC_PER_MSEC)
#define HFI_CALIBRATION_TIMEOUT_US	(500 * USEC_PER_MSEC)

/* What stays fixed in QDR's adaptation: four of each lane's eight taps, or everything. */
#define HFI_QDR_ADAPTING		0xf0f0f0f0ULL
#define HFI_QDR_FROZEN			GENMASK_ULL(39, 0)
#define HFI_SPEED_QDR			2

/* Sets bits @high to @low of a register, in every lane or in their common part, and pauses. */
struct hfi_serdes_step {
	u8 reg;
	u8 high;
	u8 low;
	u16 value;
	u8 pause_ms;
	/* 1 for the common part, and 0 at the end of a list. */
	u8 lanes;
};

#define LANES(r, h, l, ...)	{ r, h, l, __VA_ARGS__, .lanes = HFI_SERDES_LANES }
#define COMMON(r, h, l, v)	{ r, h, l, v, .lanes = 1 }

static const struct hfi_serdes_step hfi_serdes_reset[] = {
	COMMON(10, 14, 14, 0),		/* no override of the mode */

	/* Open every loop. */
	LANES(1, 9, 1, 0),		/* decision feedback */
	LANES(13, 5, 5, 0),		/* first linear equaliser */
	LANES(1, 15, 15, 0),		/* its adaptation */
	LANES(13, 6, 6, 0),		/* second linear equaliser */
	LANES(5, 0, 0, 0),		/* variable gain */
	LANES(12, 12, 12, 0),		/* offset cancellation */
	LANES(2, 3, 3, 0),		/* timing */
	LANES(2, 4, 4, 0),		/* frequency */
	LANES(13, 13, 13, 0),		/* baseline wander */
	LANES(4, 10, 10, 0),		/* calibration */
	LANES(12, 4, 4, 0),		/* offset calibration */

	LANES(2, 15, 15, 1),		/* bang-bang clock recovery */
	LANES(5, 9, 8, 0),		/* its step */
	LANES(12, 5, 5, 1),		/* phase calibration */
	LANES(2, 14, 12, 4),		/* bandwidth of the decision feedback */
	LANES(16, 1, 0, 0),		/* with four taps */
	LANES(12, 12, 12, 1),
	LANES(12, 11, 8, 2),		/* bandwidth of the gain loop */

	/* Reset the receiver, then release its analogue half and its digital one. */
	LANES(0, 15, 13, 0, .pause_ms = 20),
	LANES(0, 14, 14, 1, .pause_ms = 20),
	LANES(0, 13, 13, 1, .pause_ms = 20),

	/* Each lane's counts for deciding that the signal is lost, then that it is back. */
	COMMON(5, 14, 11, 8),
	COMMON(7, 7, 4, 8),
	COMMON(8, 14, 11, 8),
	COMMON(10, 7, 4, 8),
	COMMON(6, 3, 0, 4),
	COMMON(7, 11, 8, 4),
	COMMON(9, 3, 0, 4),
	COMMON(10, 11, 8, 4),
	COMMON(9, 15, 15, 1),		/* use them */
	LANES(14, 5, 3, 1),		/* the level that counts as a signal at QDR */
	LANES(20, 12, 10, 2),		/* at DDR */
	LANES(20, 15, 13, 4),		/* at SDR */
	{}
};

static const struct hfi_serdes_step hfi_serdes_calibrate[] = {
	LANES(38, 10, 10, 0),		/* filter the frequency loop */
	LANES(15, 0, 0, 1),		/* latch the phase */
	LANES(12, 4, 4, 1, .pause_ms = 20),	/* and the offset */
	LANES(HFI_SERDES_CAL_CONTROL, 10, 10, 1, .pause_ms = 20),
	{}
};

static const struct hfi_serdes_step hfi_serdes_close_loops[] = {
	LANES(HFI_SERDES_CAL_CONTROL, 10, 10, 0, .pause_ms = 20),
	LANES(13, 9, 7, 5),		/* second linear equaliser, until the cable is known */
	LANES(3, 7, 5, 7),		/* its bandwidth */
	LANES(13, 6, 6, 1, .pause_ms = 20),
	LANES(1, 9, 1, 0),
	LANES(21, 15, 1, 0x35d6),	/* the gain's limits and target */
	LANES(5, 0, 0, 0, .pause_ms = 20),
	LANES(2, 8, 5, 15),		/* bandwidth of the frequency loop */
	LANES(2, 4, 4, 1),
	LANES(2, 11, 9, 0),		/* bandwidth of the timing loop */
	LANES(2, 3, 3, 1, .pause_ms = 50),
	{}
};

static const struct hfi_serdes_step hfi_serdes_finish[] = {
	LANES(13, 5, 5, 0),
	LANES(1, 15, 15, 0, .pause_ms = 20),
	LANES(12, 12, 12, 1),
	LANES(12, 13, 13, 1),		/* baseline wander */
	LANES(11, 12, 11, 1),		/* termination */
	LANES(12, 3, 2, 3),		/* common mode after the variable gain */
	{}
};

static int hfi_ahb_wait(struct hfi_dev *dev)
{
	u64 transaction;

	return read_poll_timeout(hfi_read, transaction, transaction & HFI_AHB_READY, 0,
				 HFI_AHB_TIMEOUT_US, false, dev, HFI_REG_AHB_TRANSACTION);
}

/* Returns the data that the transaction leaves, or an error. */
static int hfi_ahb_transact(struct hfi_dev *dev, u64 transaction)
{
	int err;

	hfi_write(dev, HFI_REG_AHB_TRANSACTION, transaction);
	err = hfi_ahb_wait(dev);
	if (err)
		return err;
	/* Read afresh: a host that splits 64-bit reads may have seen the data before the flag. */
	return (u16)FIELD_GET(HFI_AHB_DATA, hfi_read(dev, HFI_REG_AHB_TRANSACTION));
}

/* Changes the bits of @mask, if any. Returns what the register then holds, or an error. */
static int hfi_serdes_access(struct hfi_port *port, u8 channel, u8 reg, u16 mask, u16 value)
{
	u64 address = FIELD_PREP(HFI_AHB_CHANNEL, channel) | FIELD_PREP(HFI_AHB_REGISTER, reg);
	struct hfi_dev *dev = port->dev;
	int ret;

	mutex_lock(&dev->serdes_lock);
	hfi_write(dev, HFI_REG_AHB_CONTROL,
		  FIELD_PREP(HFI_AHB_TARGET, HFI_AHB_TARGET_PORT(port->index)) | HFI_AHB_ACQUIRE);
	ret = hfi_ahb_wait(dev);
	if (!ret)
		ret = hfi_ahb_transact(dev, address);
	if (ret >= 0 && mask) {
		u64 data = FIELD_PREP(HFI_AHB_DATA, value | (ret & ~mask));

		ret = hfi_ahb_transact(dev, address | HFI_AHB_WRITE | data);
		if (ret >= 0)
			ret = hfi_ahb_transact(dev, address);
	}
	hfi_write(dev, HFI_REG_AHB_CONTROL, 0);
	mutex_unlock(&dev->serdes_lock);

	if (ret < 0)
		hfi_port_warn(port, "the SerDes does not answer\n");
	return ret;
}

static int hfi_serdes_run(struct hfi_port *port, const struct hfi_serdes_step *step)
{
	for (; step->lanes; step++) {
		u16 mask = GENMASK(step->high, step->low);
		unsigned int lane;

		for (lane = 0; lane < step->lanes; lane++) {
			u8 channel = step->lanes == 1 ? HFI_SERDES_COMMON : HFI_SERDES_LANE(lane);
			int ret = hfi_serdes_access(port, channel, step->reg, mask,
						    step->value << step->low);

			if (ret < 0)
				return ret;
		}
		if (step->pause_ms)
			msleep(step->pause_ms);
	}
	return 0;
}

/* A lane that fails may still train, and a link of one lane may not need it. */
static void hfi_serdes_await_calibration(struct hfi_port *port)
{
	unsigned int lane;
	int status;

	for (lane = 0; lane < HFI_SERDES_LANES; lane++)
		if (read_poll_timeout(hfi_serdes_access, status,
				      status < 0 || status & HFI_SERDES_CAL_DONE,
				      HFI_CALIBRATION_POLL_US, HFI_CALIBRATION_TIMEOUT_US, false,
				      port, HFI_SERDES_LANE(lane), HFI_SERDES_CAL_STATUS, 0, 0) ||
		    status < 0 || status & HFI_SERDES_CAL_FAILED)
			hfi_port_warn(port, "lane %u did not calibrate\n", lane);
}

void hfi_serdes_detect_loss(struct hfi_port *port, bool on)
{
	hfi_port_update(port, HFI_PORT_REG_SERDES, HFI_SERDES_DETECT_LOSS,
			on ? HFI_SERDES_DETECT_LOSS : 0);
}

/* Only QDR's adaptation is ever stopped. */
void hfi_serdes_adapt(struct hfi_port *port, bool on)
{
	hfi_port_write(port, HFI_PORT_REG_ADAPT_OFF(HFI_SPEED_QDR),
		       on ? HFI_QDR_ADAPTING : HFI_QDR_FROZEN);
}

int hfi_serdes_equalise(struct hfi_port *port, u8 strength)
{
	const struct hfi_serdes_step steps[] = { LANES(13, 9, 7, strength), {} };

	return hfi_serdes_run(port, steps);
}

int hfi_serdes_init(struct hfi_port *port)
{
	unsigned int speed;
	int err;

	hfi_port_write(port, HFI_PORT_REG_TX_OVERRIDE, HFI_TX_OVERRIDE_RESET);
	err = hfi_serdes_run(port, hfi_serdes_reset);
	if (err)
		return err;

	hfi_serdes_detect_loss(port, true);
	err = hfi_serdes_run(port, hfi_serdes_calibrate);
	if (err)
		return err;
	hfi_serdes_await_calibration(port);
	err = hfi_serdes_run(port, hfi_serdes_close_loops);
	if (err)
		return err;

	for (speed = 0; speed < HFI_SPEED_QDR; speed++)
		hfi_port_write(port, HFI_PORT_REG_ADAPT_OFF(speed), 0);
	hfi_serdes_adapt(port, true);
	return hfi_serdes_run(port, hfi_serdes_finish);
}
