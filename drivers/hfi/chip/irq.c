// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Interrupts. With MSI-X each port has a vector for sending and one for each kernel context, whose
 * handlers read no register. The first vector takes everything else, and all if it is the only one.
 */
#include <weft/irq.h>
#include <weft/trace.h>

#include "internal.h"

/* What a vector other than the first is for. */
struct hfi_vector {
	u64 interrupts;
	irq_handler_t handler;
	void *data;
};

static u64 hfi_send_interrupts(const struct hfi_port *port)
{
	return HFI_INT_SDMA(port->index) | HFI_INT_SDMA_IDLE(port->index);
}

static irqreturn_t hfi_receive_irq(int irq, void *data)
{
	struct hfi_receive *receive = data;

	hfi_write(receive->ctxt.port->dev, HFI_REG_INT_CLEAR, HFI_INT_RECEIVE(receive->ctxt.index));
	hfi_receive_interrupt(receive);
	return IRQ_HANDLED;
}

static irqreturn_t hfi_send_irq(int irq, void *data)
{
	struct hfi_port *port = data;

	hfi_write(port->dev, HFI_REG_INT_CLEAR, hfi_send_interrupts(port));
	hfi_sdma_interrupt(port);
	return IRQ_HANDLED;
}

static irqreturn_t hfi_general_irq(int irq, void *data)
{
	struct hfi_dev *dev = data;
	u64 status = hfi_read(dev, HFI_REG_INT_STATUS);
	struct hfi_port *port;

	if (status == U64_MAX || !(status & dev->general_interrupts))
		return IRQ_NONE;
	status &= dev->general_interrupts;
	trace_weft_event(dev->pdev, 0, status, 0);
	/* First, so that whatever happens while we look interrupts again. */
	hfi_write(dev, HFI_REG_INT_CLEAR, status);

	if (status & HFI_INT_ERROR)
		hfi_errors_interrupt(dev);
	if (status & HFI_INT_GPIO)
		hfi_gpio_interrupt(dev);
	if (status & HFI_INT_PIO_AVAIL)
		hfi_pio_interrupt(dev);
	if (status & (HFI_INT_RECEIVE_ALL | HFI_INT_URGENT_ALL))
		hfi_ctxts_interrupt(dev, status);

	for (port = dev->ports; port; port = hfi_next_port(port)) {
		/* Errors first: a halt reported after the cleanup would be taken for a new one. */
		if (status & HFI_INT_PORT_ERROR(port->index))
			hfi_port_errors_interrupt(port);
		if (status & HFI_INT_SDMA_CLEANED(port->index))
			hfi_sdma_cleaned(port);
		for (u32 n = 0; n < dev->kernel_ctxts; n++)
			if (status & HFI_INT_RECEIVE(hfi_kernel_ctxt(port, n)))
				hfi_receive_interrupt(port->receive[n]);
		if (status & hfi_send_interrupts(port))
			hfi_sdma_interrupt(port);
	}
	return IRQ_HANDLED;
}

/* Vectors go to the CPUs in turn. Receiving is most of the work, so its vectors come first. */
static struct hfi_vector hfi_vector(struct hfi_dev *dev, u32 vector)
{
	u32 receives = dev->num_ports * dev->kernel_ctxts, n = vector - 1;
	struct hfi_port *port;

	if (n >= receives) {
		port = &dev->ports[n - receives];
		return (struct hfi_vector){ hfi_send_interrupts(port), hfi_send_irq, port };
	}
	port = &dev->ports[n / dev->kernel_ctxts];
	n %= dev->kernel_ctxts;
	return (struct hfi_vector){ HFI_INT_RECEIVE(hfi_kernel_ctxt(port, n)), hfi_receive_irq,
				    port->receive[n] };
}

static u32 hfi_vectors_wanted(const struct hfi_dev *dev)
{
	return 1 + dev->num_ports * (dev->kernel_ctxts + 1);
}

/* Routes the ports' interrupts to their vectors, and returns the mask of all that we want. */
static u64 hfi_irqs_route(struct hfi_dev *dev)
{
	u64 wanted = HFI_INT_ERROR | HFI_INT_GPIO | HFI_INT_PIO_AVAIL;
	u64 redirect[HFI_REDIRECT_REGS] = {};
	struct hfi_port *port;
	u32 vector, i;

	for (i = dev->first_user_ctxt; i < dev->first_user_ctxt + dev->user_ctxts; i++)
		wanted |= HFI_INT_RECEIVE(i) | HFI_INT_URGENT(i);
	for (port = dev->ports; port; port = hfi_next_port(port))
		wanted |= HFI_INT_PORT_ERROR(port->index) | HFI_INT_SDMA_CLEANED(port->index);
	for (vector = 1; vector < hfi_vectors_wanted(dev); vector++)
		wanted |= hfi_vector(dev, vector).interrupts;

	dev->general_interrupts = wanted;
	for (vector = 1; vector < dev->vectors; vector++) {
		unsigned long bits = hfi_vector(dev, vector).interrupts;

		dev->general_interrupts &= ~bits;
		for_each_set_bit(i, &bits, BITS_PER_LONG)
			redirect[i / HFI_REDIRECTS_PER_REG] |=
				(u64)vector << (i % HFI_REDIRECTS_PER_REG * HFI_REDIRECT_BITS);
	}
	for (i = 0; i < HFI_REDIRECT_REGS; i++)
		hfi_write(dev, HFI_REG_INT_REDIRECT(i), redirect[i]);
	return wanted;
}

static int hfi_irq_request(struct hfi_dev *dev, u32 vector)
{
	if (!vector)
		return pci_request_irq(dev->pdev, 0, hfi_general_irq, NULL, dev, "%s@%s",
				       KBUILD_MODNAME, pci_name(dev->pdev));
	return weft_irq_request_spread(dev->pdev, vector, vector - 1,
				       hfi_vector(dev, vector).handler,
				       hfi_vector(dev, vector).data);
}

static void hfi_irqs_free(struct hfi_dev *dev, u32 count)
{
	while (count--)
		weft_irq_free(dev->pdev, count, count ? hfi_vector(dev, count).data : dev);
	pci_free_irq_vectors(dev->pdev);
}

/* Has the chip signal again whatever is pending. */
void hfi_irqs_resend(struct hfi_dev *dev)
{
	u64 granted = dev->pdev->msix_enabled ? hfi_read(dev, HFI_REG_INT_GRANTED) : 0;

	hfi_write(dev, HFI_REG_INT_CLEAR, 0);
	if (granted)
		hfi_write(dev, HFI_REG_INT_GRANTED, granted);
}

int hfi_irqs_start(struct hfi_dev *dev)
{
	u64 wanted;
	u32 vector;
	int err;

	err = pci_alloc_irq_vectors(dev->pdev, 1, hfi_vectors_wanted(dev),
				    PCI_IRQ_MSIX | PCI_IRQ_INTX);
	if (err < 0)
		return dev_err_probe(&dev->pdev->dev, err, "cannot get an interrupt\n");
	dev->vectors = err;

	wanted = hfi_irqs_route(dev);
	for (vector = 0; vector < dev->vectors; vector++) {
		err = hfi_irq_request(dev, vector);
		if (err) {
			hfi_irqs_free(dev, vector);
			return err;
		}
	}
	hfi_write(dev, HFI_REG_INT_MASK, wanted);
	/* Something may have been pending since the errors were unmasked. */
	hfi_irqs_resend(dev);
	return 0;
}

void hfi_irqs_stop(struct hfi_dev *dev)
{
	hfi_write(dev, HFI_REG_INT_MASK, 0);
	hfi_flush(dev);
	hfi_irqs_free(dev, dev->vectors);
}
