// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sys/stat.h>

#include "agent.h"

void read_all(int fd, void *data, size_t len)
{
	while (len) {
		ssize_t got = must(TEMP_FAILURE_RETRY(read(fd, data, len)));

		if (!got)
			errx(EXIT_FAILURE, "the host has gone");
		data += got;
		len -= got;
	}
}

bool write_all(int fd, const void *data, size_t len)
{
	while (len) {
		ssize_t done = TEMP_FAILURE_RETRY(write(fd, data, len));

		if (done < 0)
			return false;
		data += done;
		len -= done;
	}
	return true;
}

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

/* Whoever uses the directory next finds out whether this worked. */
void make_directories(const char *path)
{
	char *part = strcpy(allocate(strlen(path) + 1), path);

	for (char *slash = part; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(part, 0755);
	}
	mkdir(part, 0755);
	free(part);
}
