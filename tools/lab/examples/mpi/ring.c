// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each rank sends a megabyte to the next, and compares what it gets from the one before. */
#include <mpi.h>
#include <stdio.h>

#define COUNT (1 << 18)

static int mine[COUNT], theirs[COUNT];

int main(int argc, char **argv)
{
	char host[MPI_MAX_PROCESSOR_NAME];
	int rank, ranks, before, length;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_Get_processor_name(host, &length);
	before = (rank + ranks - 1) % ranks;

	for (int i = 0; i < COUNT; i++)
		mine[i] = i * ranks + rank;
	MPI_Sendrecv(mine, COUNT, MPI_INT, (rank + 1) % ranks, 0, theirs, COUNT, MPI_INT, before, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	for (int i = 0; i < COUNT; i++)
		if (theirs[i] != i * ranks + before)
			MPI_Abort(MPI_COMM_WORLD, 1);

	printf("rank %d on %s has the data of rank %d\n", rank, host, before);
	return MPI_Finalize();
}
