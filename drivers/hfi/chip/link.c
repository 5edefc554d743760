// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The link. The chip trains it and keeps its state. We give the commands, follow what happens,
 * and tend the SerDes on the way.
 */
#include <linux/iopoll.h>

#include "internal.h"

/* Some cables misbehave if they are addressed sooner after power-up or reset. */
#define HFI_CABLE_POWER_UP	(2 * HZ)
/* A QDR receiver has settled by then, and further adaptation would only drift. */
#define HFI_ADAPTATION_SECONDS	4
/* Two ends can chase each other through training for ever, unless one of them pauses. */
#define HFI_CHASE_LIMIT_MS	145
#define HFI_CHASE_PAUSE_MS	160
/* The longest time that the chip can spend testing a speed. */
#define HFI_FRONT_PORCH		15

#define HFI_STATE_POLL_US	100
#define HFI_STATE_TIMEOUT_US	(100 * USEC_PER_MSEC)

/**
 * struct hfi_link - the state of a port's link
 * @port: the port
 * @lock: protects all of this, port->config, the port's state and its link registers
 * @running: the port is started
 * @enabled: the link layer is out of reset
 * @disabled: the link is meant to be disabled
 * @shut: it was told to be disabled, so a new cable does not enable it
 * @quiet: the steps of training do not interrupt
 * @trained: training had finished when we last looked
 * @frozen: QDR's adaptation is stopped
 * @uptime: seconds since the link trained
 * @chase_deadline: when training will have taken too long, or 0 if it is not under way
 * @link_b: what the register of that name holds
 * @inserted: set without @lock when a cable has been plugged in
 * @changed: looks at the link after an interrupt
 * @cable: tunes for a cable that has powered up, and enables the link
 * @resume: ends a pause in training
 */
struct hfi_link {
	struct hfi_port *port;
	struct mutex lock; /* see above */
	bool running;
	bool enabled;
	bool disabled;
	bool shut;
	bool quiet;
	bool trained;
	bool frozen;
	u32 uptime;
	u64 chase_deadline;
	u64 link_b;
	atomic_t inserted;
	struct work_struct changed;
	struct delayed_work cable;
	struct delayed_work resume;
};

static u64 hfi_link_a(const struct hfi_link *link)
{
	return hfi_port_link_a(&link->port->config) | (link->enabled ? HFI_LINK_A_ENABLE : 0) |
	       (link->quiet ? HFI_LINK_A_QUIET : 0);
}

static void hfi_link_write_a(struct hfi_link *link, u8 state_command, u8 train_command)
{
	hfi_port_write_spaced(link->port, HFI_PORT_REG_LINK_A,
			      hfi_link_a(link) |
			      FIELD_PREP(HFI_LINK_A_STATE_COMMAND, state_command) |
			      FIELD_PREP(HFI_LINK_A_TRAIN_COMMAND, train_command));
}

/* Resets the coding layer between the SerDes and the link layer, and the latter with it. */
static void hfi_link_reset_pcs(struct hfi_link *link)
{
	struct hfi_port *port = link->port;
	struct hfi_dev *dev = port->dev;
	u64 pcs = hfi_port_read(port, HFI_PORT_REG_PCS);

	/* Keeps the other port from heeding the error again while we can still cause it. */
	mutex_lock(&dev->serdes_lock);
	hfi_errors_ignore_pcs(dev, true);
	hfi_port_write(port, HFI_PORT_REG_LINK_A, hfi_link_a(link) & ~HFI_LINK_A_ENABLE);
	hfi_port_write(port, HFI_PORT_REG_PCS, pcs | HFI_PCS_RESET);
	hfi_flush(dev);
	hfi_port_write(port, HFI_PORT_REG_PCS, pcs & ~HFI_PCS_RESET);
	hfi_link_write_a(link, 0, 0);
	hfi_errors_ignore_pcs(dev, false);
	mutex_unlock(&dev->serdes_lock);
}

static void hfi_link_disable(struct hfi_link *link, u8 state_command)
{
	link->disabled = true;
	hfi_link_reset_pcs(link);
	hfi_link_write_a(link, state_command, HFI_GO_DISABLED);
}

static void hfi_link_train(struct hfi_link *link, u8 state_command, u8 train_command)
{
	link->disabled = false;
	link->quiet = false;
	hfi_link_write_a(link, state_command, train_command);
}

static u8 hfi_phys_state(u8 training)
{
	switch (training) {
	case HFI_TRAIN_DISABLED:
		return IB_PORT_PHYS_STATE_DISABLED;
	case HFI_TRAIN_UP:
		return IB_PORT_PHYS_STATE_LINK_UP;
	case HFI_TRAIN_POLL_ACTIVE:
	case HFI_TRAIN_POLL_QUIET:
		return IB_PORT_PHYS_STATE_POLLING;
	case HFI_TRAIN_SLEEP_DELAY:
	case HFI_TRAIN_SLEEP_QUIET:
		return IB_PORT_PHYS_STATE_SLEEP;
	case HFI_TRAIN_RECOVER_RETRAIN:
	case HFI_TRAIN_RECOVER_WAIT:
	case HFI_TRAIN_RECOVER_IDLE:
		return IB_PORT_PHYS_STATE_LINK_ERROR_RECOVERY;
	default:
		return IB_PORT_PHYS_STATE_PORT_CONFIGURATION_TRAINING;
	}
}

static enum ib_port_state hfi_port_state(u64 status)
{
	switch (FIELD_GET(HFI_LINK_STATE, status)) {
	case HFI_STATE_INIT:
		return IB_PORT_INIT;
	case HFI_STATE_ARMED:
		return IB_PORT_ARMED;
	case HFI_STATE_ACTIVE:
	case HFI_STATE_ACTIVE_DEFER:
		return IB_PORT_ACTIVE;
	default:
		return IB_PORT_DOWN;
	}
}

static void hfi_link_watch_chase(struct hfi_link *link, u8 training)
{
	u64 now = get_jiffies_64();

	if (training != HFI_TRAIN_RECEIVER && training != HFI_TRAIN_WAIT_REMOTE &&
	    training != HFI_TRAIN_REVERSE_LANES && training != HFI_TRAIN_ENHANCED) {
		link->chase_deadline = 0;
	} else if (!link->chase_deadline) {
		link->chase_deadline = now + msecs_to_jiffies(HFI_CHASE_LIMIT_MS);
	} else if (time_after64(now, link->chase_deadline)) {
		link->chase_deadline = 0;
		hfi_link_disable(link, HFI_GO_DOWN);
		schedule_delayed_work(&link->resume, msecs_to_jiffies(HFI_CHASE_PAUSE_MS));
	}
}

static void hfi_link_tend_serdes(struct hfi_link *link, u64 status)
{
	u8 training = FIELD_GET(HFI_LINK_TRAINING, status);
	bool up = training == HFI_TRAIN_UP;
	struct hfi_port *port = link->port;

	/* At QDR the detector raises false alarms, so it is off from the speed test onwards. */
	if (status & HFI_LINK_QDR &&
	    (up || (training >= HFI_TRAIN_TEST && training <= HFI_TRAIN_WAIT_ENHANCED)))
		hfi_serdes_detect_loss(port, false);
	else if (link->trained && !up)
		hfi_serdes_detect_loss(port, true);
	link->trained = up;

	if (link->frozen && !up && training <= HFI_TRAIN_SLEEP_QUIET) {
		link->frozen = false;
		hfi_serdes_adapt(port, true);
	}
}

static void hfi_link_went_down(struct hfi_link *link)
{
	struct hfi_port *port = link->port;
	u64 faults = hfi_port_read(port, HFI_PORT_REG_LINK_STATUS_B) & HFI_LINK_HEARTBEAT_FAULTS;

	hfi_counters_link_changed(port, false);
	if (faults)
		hfi_port_write(port, HFI_PORT_REG_LINK_STATUS_B, faults);
	/* Disabling did this already, and a link that is back must not be taken down again. */
	if (!link->disabled && !link->trained)
		hfi_link_reset_pcs(link);
	hfi_sdma_follow_link(port, false);
	hfi_pio_cancel(port);
}

static void hfi_link_set_state(struct hfi_link *link, enum ib_port_state state)
{
	struct hfi_port *port = link->port;
	enum ib_port_state old = port->state;

	/* A link only goes back by way of Down, though it may be up again before we look. */
	if (state < old) {
		WRITE_ONCE(port->state, IB_PORT_DOWN);
		hfi_link_went_down(link);
	}
	if (state != IB_PORT_DOWN && port->state == IB_PORT_DOWN) {
		hfi_counters_link_changed(port, true);
		link->uptime = 0;
	}
	hfi_sdma_follow_link(port, state == IB_PORT_ACTIVE);
	if (state == old)
		return;

	WRITE_ONCE(port->state, state);
	hfi_gpio_set_leds(port, state != IB_PORT_DOWN, state == IB_PORT_ACTIVE);
	port->dev->upcalls->port_event(port, HFI_EVENT_LINK);
}

static void hfi_link_update(struct hfi_link *link)
{
	struct hfi_port *port = link->port;
	u64 status = hfi_port_read(port, HFI_PORT_REG_LINK_STATUS);
	u8 training, phys_state;

	if (status == U64_MAX)
		weft_device_fail(&port->dev->wdev, "it no longer answers on the bus");
	/* A PCS reset can revive a disabled link. */
	if (link->disabled && FIELD_GET(HFI_LINK_TRAINING, status) != HFI_TRAIN_DISABLED)
		hfi_link_write_a(link, 0, HFI_GO_DISABLED);
	if (link->disabled || weft_device_failed(&port->dev->wdev))
		status = 0;

	training = FIELD_GET(HFI_LINK_TRAINING, status);
	phys_state = hfi_phys_state(training);
	WRITE_ONCE(port->phys_state, phys_state);
	/* The link is not down unless the recovery fails, which will interrupt again. */
	if (phys_state == IB_PORT_PHYS_STATE_LINK_ERROR_RECOVERY)
		return;

	if (training == HFI_TRAIN_UP) {
		WRITE_ONCE(port->width, status & HFI_LINK_4X ? IB_WIDTH_4X : IB_WIDTH_1X);
		WRITE_ONCE(port->speed, status & HFI_LINK_QDR ? IB_SPEED_QDR :
					status & HFI_LINK_DDR ? IB_SPEED_DDR : IB_SPEED_SDR);
	}
	hfi_link_tend_serdes(link, status);
	hfi_link_set_state(link, hfi_port_state(status));
	hfi_link_watch_chase(link, training);
}

/* Takes the lock, unless the port is stopped. */
static bool hfi_link_enter(struct hfi_link *link)
{
	mutex_lock(&link->lock);
	if (link->running)
		return true;
	mutex_unlock(&link->lock);
	return false;
}

void hfi_link_check(struct hfi_port *port)
{
	struct hfi_link *link = port->link;

	if (!hfi_link_enter(link))
		return;
	/* Whatever was there before, a new cable must not train until we have tuned for it. */
	if (atomic_xchg(&link->inserted, 0)) {
		long wait = READ_ONCE(port->cable_since) + HFI_CABLE_POWER_UP - jiffies;

		cancel_delayed_work(&link->resume);
		if (!link->disabled)
			hfi_link_disable(link, 0);
		cancel_delayed_work(&link->cable);
		schedule_delayed_work(&link->cable, max(wait, 0L));
	}
	if (!link->quiet && !link->disabled) {
		link->quiet = true;
		hfi_link_write_a(link, 0, 0);
	}
	hfi_link_update(link);
	mutex_unlock(&link->lock);
}

static void hfi_link_changed_work(struct work_struct *work)
{
	hfi_link_check(container_of(work, struct hfi_link, changed)->port);
}

static void hfi_link_cable_work(struct work_struct *work)
{
	struct hfi_link *link = container_of(work, struct hfi_link, cable.work);

	if (!hfi_cable_tune(link->port) || !hfi_link_enter(link))
		return;
	if (!link->shut)
		hfi_link_train(link, 0, HFI_GO_SLEEP);
	mutex_unlock(&link->lock);
}

static void hfi_link_resume_work(struct work_struct *work)
{
	struct hfi_link *link = container_of(work, struct hfi_link, resume.work);

	if (!hfi_link_enter(link))
		return;
	hfi_link_train(link, HFI_GO_DOWN, HFI_GO_POLL);
	mutex_unlock(&link->lock);
}

/* Called every second. */
void hfi_link_tick(struct hfi_port *port)
{
	struct hfi_link *link = port->link;

	mutex_lock(&link->lock);
	if (port->state != IB_PORT_DOWN && port->speed == IB_SPEED_QDR && !link->frozen &&
	    ++link->uptime > HFI_ADAPTATION_SECONDS) {
		link->frozen = true;
		hfi_serdes_adapt(port, false);
	}
	mutex_unlock(&link->lock);
}

void hfi_link_interrupt(struct hfi_port *port)
{
	/* Training does not wait for us. */
	queue_work(system_highpri_wq, &port->link->changed);
}

void hfi_link_cable_inserted(struct hfi_port *port)
{
	WRITE_ONCE(port->cable_since, jiffies);
	/* Pairs with the exchange in hfi_link_check(), which then reads the time. */
	atomic_set_release(&port->link->inserted, 1);
	hfi_link_interrupt(port);
}

static int hfi_link_advance(struct hfi_link *link, enum ib_port_state state, u8 command)
{
	struct hfi_port *port = link->port;
	u64 status;

	if (port->state == state)
		return 0;
	if (port->state != state - 1)
		return -EINVAL;
	hfi_link_write_a(link, command, 0);
	/* A data packet takes an armed link on to Active by itself. */
	return read_poll_timeout(hfi_port_read, status, hfi_port_state(status) >= state,
				 HFI_STATE_POLL_US, HFI_STATE_TIMEOUT_US, false, port,
				 HFI_PORT_REG_LINK_STATUS);
}

int hfi_link_command(struct hfi_port *port, enum hfi_link_command command)
{
	struct hfi_link *link = port->link;
	int err = 0;

	/* The end of a pause would undo the command. */
	if (command == HFI_LINK_DISABLE)
		cancel_delayed_work_sync(&link->resume);
	if (!hfi_link_enter(link))
		return -ENODEV;
	hfi_link_update(link);

	switch (command) {
	case HFI_LINK_DOWN:
		hfi_link_train(link, HFI_GO_DOWN, 0);
		break;
	case HFI_LINK_POLL:
		link->shut = false;
		hfi_link_train(link, HFI_GO_DOWN, HFI_GO_POLL);
		break;
	case HFI_LINK_SLEEP:
		link->shut = false;
		hfi_link_train(link, HFI_GO_DOWN, HFI_GO_SLEEP);
		break;
	case HFI_LINK_DISABLE:
		link->shut = true;
		hfi_link_disable(link, HFI_GO_DOWN);
		break;
	case HFI_LINK_ARM:
		err = hfi_link_advance(link, IB_PORT_ARMED, HFI_GO_ARMED);
		break;
	case HFI_LINK_ACTIVATE:
		err = hfi_link_advance(link, IB_PORT_ACTIVE, HFI_GO_ACTIVE);
		break;
	}
	hfi_link_update(link);
	mutex_unlock(&link->lock);
	return err;
}

void hfi_port_configure(struct hfi_port *port, const struct hfi_port_config *config)
{
	struct hfi_port_config old = port->config;
	struct hfi_link *link = port->link;
	u64 link_b;

	mutex_lock(&link->lock);
	port->config = *config;
	hfi_port_set_tables(port, &old);
	if (hfi_port_link_a(config) != hfi_port_link_a(&old))
		hfi_link_write_a(link, 0, 0);
	link_b = hfi_port_link_b(config, link->link_b);
	if (link_b != link->link_b)
		hfi_port_write_spaced(port, HFI_PORT_REG_LINK_B, link_b);
	link->link_b = link_b;

	if (link->running && config->lid != old.lid)
		port->dev->upcalls->port_event(port, HFI_EVENT_LID);
	if (link->running && config->lmc != old.lmc)
		port->dev->upcalls->port_event(port, HFI_EVENT_LMC);
	if (link->running && memcmp(config->sl_to_vl, old.sl_to_vl, sizeof(old.sl_to_vl)))
		port->dev->upcalls->port_event(port, HFI_EVENT_SL2VL);
	mutex_unlock(&link->lock);
}

int hfi_link_init(struct hfi_port *port)
{
	struct hfi_link *link = devm_kzalloc(&port->dev->pdev->dev, sizeof(*link), GFP_KERNEL);
	int err;

	if (!link)
		return -ENOMEM;
	port->link = link;
	link->port = port;
	mutex_init(&link->lock);
	INIT_WORK(&link->changed, hfi_link_changed_work);
	INIT_DELAYED_WORK(&link->cable, hfi_link_cable_work);
	INIT_DELAYED_WORK(&link->resume, hfi_link_resume_work);

	hfi_link_reset_pcs(link);
	link->link_b = hfi_port_link_b(&port->config, hfi_port_read(port, HFI_PORT_REG_LINK_B));
	hfi_port_write(port, HFI_PORT_REG_LINK_B, link->link_b);
	hfi_port_update(port, HFI_PORT_REG_LINK_C, HFI_LINK_C_FRONT_PORCH,
			FIELD_PREP(HFI_LINK_C_FRONT_PORCH, HFI_FRONT_PORCH));
	err = hfi_serdes_init(port);
	if (err)
		return err;
	hfi_port_write_spaced(port, HFI_PORT_REG_HEARTBEAT_GUID, be64_to_cpu(port->guid));
	hfi_port_set_credits(port);

	link->enabled = true;
	link->disabled = true;
	hfi_link_write_a(link, 0, 0);
	hfi_link_write_a(link, 0, HFI_GO_DISABLED);
	return 0;
}

void hfi_link_start(struct hfi_port *port)
{
	mutex_lock(&port->link->lock);
	port->link->running = true;
	/* A cable that is there has been powering up since the probe reset it. */
	atomic_set(&port->link->inserted, 1);
	mutex_unlock(&port->link->lock);
	hfi_link_interrupt(port);
}

void hfi_link_stop(struct hfi_port *port)
{
	struct hfi_link *link = port->link;

	mutex_lock(&link->lock);
	hfi_link_disable(link, 0);
	hfi_link_update(link);
	link->running = false;
	link->enabled = false;
	hfi_link_reset_pcs(link);
	mutex_unlock(&link->lock);

	/* Only a running link queues these. Tuning takes no lock, so it may be under way. */
	cancel_delayed_work_sync(&link->cable);
	cancel_delayed_work_sync(&link->resume);
}

/* Interrupts have ended. */
void hfi_link_exit(struct hfi_port *port)
{
	cancel_work_sync(&port->link->changed);
}
