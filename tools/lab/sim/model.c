// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "model.h"

struct models models;

void model_register(struct model *model)
{
	struct model **link = &SLIST_FIRST(&models);

	assert(!model_find(model->name));
	while (*link && strcmp((*link)->name, model->name) < 0)
		link = &SLIST_NEXT(*link, entry);
	SLIST_NEXT(model, entry) = *link;
	*link = model;
}

const struct model *model_find(const char *name)
{
	const struct model *model;

	SLIST_FOREACH(model, &models, entry)
		if (!strcmp(model->name, name))
			return model;
	return NULL;
}

const struct fault *fault_find(const struct fault *faults, const char *name)
{
	for (const struct fault *fault = faults; fault && fault->command; fault++)
		if (!strcmp(fault->command->name, name))
			return fault;
	return NULL;
}
