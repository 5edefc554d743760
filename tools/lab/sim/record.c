// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <inttypes.h>
#include <stdio.h>

#include "log.h"
#include "record.h"

static FILE *record;

void record_open(const char *path)
{
	record = fopen(path, "we");
	if (!record)
		die("cannot write %s: %m", path);
}

static void put_string(const char *text)
{
	fputc('"', record);
	for (const u8 *c = (const u8 *)text; *c; c++) {
		if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
			fprintf(record, "\\u%04x", *c);
		else
			fputc(*c, record);
	}
	fputc('"', record);
}

static void end_line(void)
{
	fputs("}\n", record);
	if (fflush(record))
		die("cannot write the command record: %m");
}

/* How far up in the field's value its byte @i belongs. */
static unsigned int byte_shift(const struct record_field *field, int i)
{
	return 8 * (field->little_endian ? i : field->size - 1 - i);
}

/* Prints one field's value, and clears its bits in @rest. */
static void put_field(const struct record_field *field, const u8 *input, u8 *rest)
{
	const u8 *bytes = input + field->offset;
	u64 value = 0;

	if (field->size > sizeof(value)) {
		fputc('"', record);
		for (int i = 0; i < field->size; i++)
			fprintf(record, "%02x", bytes[i]);
		fputc('"', record);
	} else {
		for (int i = 0; i < field->size; i++)
			value |= (u64)bytes[i] << byte_shift(field, i);
		fprintf(record, "%" PRIu64, field->mask ? FIELD_GET(field->mask, value) : value);
	}

	for (int i = 0; i < field->size; i++)
		rest[field->offset + i] &= field->mask ? ~(field->mask >> byte_shift(field, i)) : 0;
}

/* Prints the fields that are within @len bytes. Returns the comma that the next one needs. */
static const char *put_group(const struct record_field *fields, const char *prefix, const u8 *input,
			     u8 *rest, size_t len, const char *comma)
{
	for (const struct record_field *field = fields; field->name; field++) {
		char name[64];

		if (!range_fits(field->offset, field->size, len))
			continue;
		snprintf(name, sizeof(name), "%s%s", prefix, field->name);
		if (field->members) {
			comma = put_group(field->members, name, input + field->offset,
					  rest + field->offset, len - field->offset, comma);
			continue;
		}
		fprintf(record, "%s\"%s\":", comma, name);
		put_field(field, input, rest);
		comma = ",";
	}
	return comma;
}

static void put_fields(const struct record_command *command)
{
	__be32 rest[RECORD_MAX_INPUT / 4];
	const char *comma;

	memcpy(rest, command->input, command->input_len);
	comma = put_group(command->fields, "", command->input, (u8 *)rest, command->input_len, "");

	/* What the model does not read may still matter to silicon. */
	for (size_t i = 0; i < command->input_len / 4; i++) {
		if (!rest[i])
			continue;
		fprintf(record, "%s\"0x%03zx\":%u", comma, 4 * i, be32toh(rest[i]));
		comma = ",";
	}
}

void record_command(const struct device *device, const struct record_command *command)
{
	if (!record)
		return;

	fputs("{\"device\":", record);
	put_string(device->name);
	fprintf(record, ",\"command\":\"%s\",\"op_modifier\":%u,\"in_modifier\":%u", command->name,
		command->op_modifier, command->in_modifier);
	fprintf(record, ",\"event\":%s,\"status\":%u,\"fields\":{",
		command->event ? "true" : "false", command->status);
	if (command->fields)
		put_fields(command);
	fputc('}', record);
	end_line();
}

void record_mark(const char *text)
{
	if (!record)
		return;

	fputs("{\"mark\":", record);
	put_string(text);
	end_line();
}
