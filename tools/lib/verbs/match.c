// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * libibverbs gives a device to the first provider that accepts it, and loads them in the order of
 * a directory. So ours decline where the system's own is present. That is decided here, and not
 * when they are installed, since the system's may come or go later.
 */
#include <link.h>

#include "match.h"

/* Whether @library is that of provider @name, which is called libNAME-rdmavABI.so. */
static int is_provider(struct dl_phdr_info *library, size_t size, void *name)
{
	const char *file = basename(library->dlpi_name);
	size_t length = strlen(name);

	return !strncmp(file, "lib", strlen("lib")) &&
	       !strncmp(file + strlen("lib"), name, length) &&
	       !strncmp(file + strlen("lib") + length, "-rdmav", strlen("-rdmav"));
}

/* libibverbs loads these first, in their order, so there is no need to stand back for another. */
static bool chosen_by_environment(const char *name)
{
	const char *list = secure_getenv("RDMAV_DRIVERS");

	if (!list)
		list = secure_getenv("IBV_DRIVERS");
	return list && strstr(list, name);
}

/* For match_device. libibverbs has loaded every provider by then, and has consulted our table. */
bool weft_match_device(const struct verbs_sysfs_dev *sysfs, const char *ours, const char *stock)
{
	return sysfs->match &&
	       (chosen_by_environment(ours) || !dl_iterate_phdr(is_provider, (void *)stock));
}
