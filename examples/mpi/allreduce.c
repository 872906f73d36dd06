/* allreduce [BYTES]: adds up every rank's BYTES round a ring, as `hoplab collective` plans it. */

#include "common.h"

static unsigned char content(int of, int at) {
    return (unsigned char)hash((uint64_t)of << 32 | at);
}

int main(int argc, char **argv) {
    int bytes = start(argc, argv, "BYTES", 1000000, 1, 1 << 28);
    int block = (bytes + ranks - 1) / ranks, next = (rank + 1) % ranks;
    unsigned char *buffer = allocate(ranks, block), *got = allocate(1, block);
    for (int at = 0; at < bytes; at++)
        buffer[at] = content(rank, at);

    double started = start_clock();
    /* Each rank passes on the block that it got last: first to be added to, and then to be kept. */
    for (int step = 0; step < 2 * (ranks - 1); step++) {
        unsigned char *out = buffer + (rank + 2 * ranks - step) % ranks * block;
        unsigned char *in = buffer + (rank + 2 * ranks - step - 1) % ranks * block;
        MPI_Sendrecv(out, block, MPI_BYTE, next, 1, got, block, MPI_BYTE,
                     (rank + ranks - 1) % ranks, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int at = 0; at < block; at++)
            in[at] = step < ranks - 1 ? in[at] + got[at] : got[at];
    }
    double seconds = stop_clock(started);

    long errors = 0;
    for (int at = 0; at < bytes; at++) {
        unsigned char sum = 0;
        for (int r = 0; r < ranks; r++)
            sum += content(r, at);
        errors += buffer[at] != sum;
    }
    return finish("allreduce", bytes, seconds, errors);
}
