// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The mailbox, through which the driver creates, examines and destroys objects. */
#include "models/cdma/engine.h"
#include "record.h"

#define COMMAND(name, count, in, out, run) { CDMA_##name, #name, count, in, out, run }

#define EQ sizeof(struct cdma_eq_context)
#define JFC sizeof(struct cdma_jfc_context)
#define JFS sizeof(struct cdma_jfs_context)

static const struct command {
	u8 opcode;
	const char *name;
	u32 objects;
	size_t input;
	size_t output;
	mailbox_handler *run;
} commands[] = {
	COMMAND(CREATE_JFS, ENGINE_JFSS, JFS, 0, cdma_create_jfs),
	COMMAND(MODIFY_JFS, ENGINE_JFSS, sizeof(struct cdma_jfs_modify), 0, cdma_modify_jfs),
	COMMAND(UPDATE_JFS, ENGINE_JFSS, sizeof(struct cdma_jfs_update), 0, cdma_update_jfs),
	COMMAND(QUERY_JFS, ENGINE_JFSS, 0, JFS, cdma_query_jfs),
	COMMAND(DESTROY_JFS, ENGINE_JFSS, 0, 0, cdma_destroy_jfs),
	COMMAND(CREATE_JFC, ENGINE_JFCS, JFC, 0, cdma_create_jfc),
	COMMAND(QUERY_JFC, ENGINE_JFCS, 0, JFC, cdma_query_jfc),
	COMMAND(DESTROY_JFC, ENGINE_JFCS, 0, 0, cdma_destroy_jfc),
	COMMAND(CREATE_AEQ, 1, EQ, 0, cdma_create_aeq),
	COMMAND(DESTROY_AEQ, 1, 0, 0, cdma_destroy_aeq),
	COMMAND(CREATE_CEQ, ENGINE_CEQS, EQ, 0, cdma_create_ceq),
	COMMAND(DESTROY_CEQ, ENGINE_CEQS, 0, 0, cdma_destroy_ceq),
	COMMAND(CREATE_REGION, ENGINE_REGIONS, CDMA_MAILBOX_SIZE, 0, cdma_create_region),
	COMMAND(EXTEND_REGION, ENGINE_REGIONS, CDMA_MAILBOX_SIZE, 0, cdma_extend_region),
	COMMAND(DESTROY_REGION, ENGINE_REGIONS, 0, 0, cdma_destroy_region),
};

/* Reports the first word of @input that has a bit which @allowed lacks. */
bool cdma_only_bits(struct engine *engine, const void *input, const void *allowed, size_t size,
		    const char *what)
{
	const __le32 *words = input, *masks = allowed;

	for (size_t i = 0; i < size / sizeof(*words); i++)
		if (words[i] & ~masks[i])
			return refuse(engine, false, "reserved-bits", "%#x in word %zu of %s",
				      le32toh(words[i] & ~masks[i]), i, what);
	return true;
}

static const struct command *find_command(const struct cdma_mailbox_post *post)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].opcode == field_of(post->command, CDMA_MAILBOX_OPCODE))
			return &commands[i];
	return NULL;
}

static enum cdma_result execute(struct engine *engine, const struct command *command, u32 number)
{
	u64 address = le64toh(engine->mailbox.post.address);
	union mailbox_buffer buffer;
	enum cdma_result result;

	if (number >= command->objects)
		return bad_parameter(engine, "%s of number %u, but there are %u", command->name,
				     number, command->objects);
	if (device_refuses_command(&engine->device) ||
	    !pci_dma_read(&engine->pci, address, &buffer, command->input, "a mailbox"))
		return CDMA_RESULT_FAILED;

	result = command->run(engine, number, &buffer);
	if (!result && !pci_dma_write(&engine->pci, address, &buffer, command->output, "a mailbox"))
		return CDMA_RESULT_FAILED;
	return result;
}

static void finish(struct engine *engine)
{
	struct mailbox *mailbox = &engine->mailbox;
	const struct command *command = find_command(&mailbox->post);
	struct record_command record = {
		.in_modifier = field_of(mailbox->post.command, CDMA_MAILBOX_NUMBER),
		.event = field_of(mailbox->post.control, CDMA_MAILBOX_BY_EVENT),
	};
	struct cdma_eqe event = {
		.flags = htole32(CDMA_AEQE_MAILBOX),
		.mailbox.sequence = htole16(field_of(mailbox->post.control, CDMA_MAILBOX_SEQUENCE)),
	};

	if (command) {
		record.name = command->name;
		record.status = execute(engine, command, record.in_modifier);
		record_command(&engine->device, &record);
	} else {
		record.status = refuse(engine, CDMA_RESULT_UNSUPPORTED, "unknown-command",
				       "mailbox opcode %#x",
				       field_of(mailbox->post.command, CDMA_MAILBOX_OPCODE));
	}

	mailbox->running = false;
	mailbox->succeeded = !record.status;
	event.mailbox.status = record.status;
	if (record.event)
		cdma_eq_post(engine, &engine->aeq, &event, NULL);
}

static void run(struct work *work)
{
	struct engine *engine = container_of(work, struct engine, mailbox.work);

	if (engine->device.hung)
		return;
	if (engine_running(engine))
		finish(engine);
	else
		timer_start(&engine->mailbox.timer, ENGINE_RETRY_NS);
}

static void resume(struct timer *timer)
{
	work_queue(&container_of(timer, struct mailbox, timer)->work);
}

enum cdma_result cdma_mailbox_post(struct engine *engine, void *data)
{
	const struct cdma_mailbox_post allowed = {
		.address = htole64(-(u64)CDMA_MAILBOX_SIZE),
		.command = UINT32_MAX,
		.control = htole32(CDMA_MAILBOX_BY_EVENT | CDMA_MAILBOX_SEQUENCE),
	};
	const struct cdma_mailbox_post *post = data;
	struct mailbox *mailbox = &engine->mailbox;

	if (mailbox->running)
		return refuse(engine, CDMA_RESULT_BUSY, "command-order",
			      "a mailbox command while another runs");
	if (!cdma_only_bits(engine, post, &allowed, sizeof(allowed), "a mailbox post"))
		return CDMA_RESULT_INVALID;
	if (field_of(post->control, CDMA_MAILBOX_BY_EVENT) &&
	    (!engine->aeq.exists ||
	     field_of(post->command, CDMA_MAILBOX_OPCODE) == CDMA_DESTROY_AEQ))
		return refuse(engine, CDMA_RESULT_INVALID, "command-order",
			      "no AEQ will be there to report the mailbox command");

	mailbox->post = *post;
	mailbox->running = true;
	if (engine->device.command_delay_ns)
		timer_start(&mailbox->timer, engine->device.command_delay_ns);
	else
		work_queue(&mailbox->work);
	return CDMA_RESULT_OK;
}

enum cdma_result cdma_mailbox_status(struct engine *engine, void *data)
{
	const struct mailbox *mailbox = &engine->mailbox;
	struct cdma_mailbox_post *post = data;

	*post = mailbox->post;
	if (mailbox->running)
		post->state = htole32(CDMA_MAILBOX_RUNNING);
	else if (mailbox->succeeded)
		post->state = htole32(CDMA_MAILBOX_SUCCEEDED);
	return CDMA_RESULT_OK;
}

void cdma_mailbox_init(struct engine *engine)
{
	engine->mailbox = (struct mailbox){ .work.run = run, .timer.expire = resume };
}

void cdma_mailbox_reset(struct engine *engine)
{
	work_cancel(&engine->mailbox.work);
	timer_stop(&engine->mailbox.timer);
	cdma_mailbox_init(engine);
}
