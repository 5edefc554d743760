// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * mpi_check pairs|allreduce [LARGEST [SKEW]]
 *
 * An MPI job that compares every byte it receives. Messages have up to LARGEST bytes, 4 MiB by
 * default. In "pairs" each rank of the lower half talks to one of the upper half, and every other
 * message starts SKEW bytes into its buffer: 1 by default, and at most 8.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ADAPTER "/sys/class/infiniband/qib0"
#define GUARD 16
#define GUARD_BYTE 0xa5

static int rank, ranks;

static void require(int condition, const char *what, size_t size)
{
	if (condition)
		return;
	fprintf(stderr, "rank %d: %s at size %zu\n", rank, what, size);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

/* No two senders, sizes or places have the same bytes, so misplaced data shows. */
static void fill(uint8_t *bytes, size_t size, int sender)
{
	uint64_t word = size * ranks + sender;

	for (size_t i = 0; i < size; i += sizeof(word)) {
		word = word * 6364136223846793005ULL + 1442695040888963407ULL;
		word ^= word >> 32;
		memcpy(bytes + i, &word, size - i < sizeof(word) ? size - i : sizeof(word));
	}
}

/* A blocking send one way and a nonblocking one back, as PSM has a path for each. */
static void exchange(size_t size, size_t skew)
{
	int peer = (rank + ranks / 2) % ranks, count;
	size_t room = size + 2 * GUARD;
	uint8_t *out = malloc(room), *in = malloc(room), *want = malloc(room);
	MPI_Request request;
	MPI_Status status;

	require(out && in && want, "no memory", size);
	memset(in, GUARD_BYTE, room);
	memset(want, GUARD_BYTE, room);
	fill(out + skew, size, rank);
	fill(want + 2 * skew, size, peer);

	if (rank < peer)
		MPI_Send(out + skew, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
	MPI_Recv(in + 2 * skew, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &status);
	if (rank > peer) {
		MPI_Isend(out + skew, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}

	MPI_Get_count(&status, MPI_BYTE, &count);
	require((size_t)count == size, "wrong length", size);
	require(!memcmp(in, want, room), "wrong data", size);
	free(out);
	free(in);
	free(want);
}

static int pairs(size_t largest, size_t skew)
{
	int sizes = 1;

	exchange(0, 0);
	for (size_t size = 1; size <= largest; size *= 2, sizes += 2) {
		exchange(size, 0);
		exchange(size - size / 4 - 1, skew);
	}
	return sizes;
}

static int allreduce(size_t largest)
{
	int sizes = 0;

	for (size_t count = 1; count * sizeof(int64_t) <= largest; count *= 8, sizes++) {
		int64_t *mine = calloc(count, sizeof(*mine)), *sum = calloc(count, sizeof(*sum));

		require(mine && sum, "no memory", count);
		for (size_t i = 0; i < count; i++)
			mine[i] = (i + count) << rank;
		MPI_Allreduce(mine, sum, count, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
		for (size_t i = 0; i < count; i++)
			require(sum[i] == (int64_t)(i + count) * ((1 << ranks) - 1), "wrong sum",
				count);
		free(mine);
		free(sum);
	}
	return sizes;
}

static int attribute(const char *path)
{
	FILE *file = fopen(path, "r");
	int value = 0;

	require(file && fscanf(file, "%d", &value) == 1, path, 0);
	fclose(file);
	return value;
}

int main(int argc, char **argv)
{
	size_t largest = argc > 2 ? strtoul(argv[2], NULL, 0) : 4 << 20;
	size_t skew = argc > 3 ? strtoul(argv[3], NULL, 0) : 1;
	int sizes;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	require(ranks % 2 == 0, "an odd number of ranks", 0);
	require(argc > 1 && (!strcmp(argv[1], "pairs") || !strcmp(argv[1], "allreduce")),
		"choose pairs or allreduce", 0);

	sizes = strcmp(argv[1], "pairs") ? allreduce(largest) : pairs(largest, skew);

	/* No rank gives up its context before the barrier. */
	if (!rank && !access(ADAPTER, F_OK))
		printf("contexts in use on this host: %d\n",
		       attribute(ADAPTER "/nctxts") - attribute(ADAPTER "/nfreectxts"));
	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank)
		printf("%s: %d sizes are right on %d ranks\n", argv[1], sizes, ranks);
	return MPI_Finalize();
}
