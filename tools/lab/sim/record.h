/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The command record: a line of JSON for each firmware command, to compare drivers by. */
#ifndef WEFT_SIM_RECORD_H
#define WEFT_SIM_RECORD_H

#include "device.h"

/* A number, or the bits of it in @mask. One of more than 8 bytes is shown in hex. */
struct record_field {
	const char *name;
	u16 offset;
	u16 size;
	u64 mask;
	bool little_endian;
	const struct record_field *members; /* of a group, whose name is their prefix */
};

#define RECORD_FIELD(type, name, member, mask, little_endian) \
	{ name,                                               \
	  offsetof(struct type, member),                      \
	  sizeof(((struct type *)0)->member),                 \
	  mask,                                               \
	  little_endian,                                      \
	  NULL }
#define RECORD_BITS(type, name, member, mask) RECORD_FIELD(type, name, member, mask, false)
#define RECORD_WHOLE(type, member) RECORD_BITS(type, #member, member, 0)
#define RECORD_LE_BITS(type, name, member, mask) RECORD_FIELD(type, name, member, mask, true)
#define RECORD_LE_WHOLE(type, member) RECORD_LE_BITS(type, #member, member, 0)
#define RECORD_GROUP(prefix, at, fields) { .name = prefix, .offset = at, .members = fields }

struct record_command {
	const char *name;
	u32 op_modifier;
	u32 in_modifier;
	bool event;
	u8 status;
	const struct record_field *fields; /* NULL, or ended by an empty entry */
	const void *input;
	size_t input_len; /* a multiple of 4, at most RECORD_MAX_INPUT */
};

#define RECORD_MAX_INPUT 1024

void record_open(const char *path);
void record_command(const struct device *device, const struct record_command *command);
void record_mark(const char *text);

#endif
