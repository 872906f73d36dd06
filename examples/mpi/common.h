/* What the programs share: an exchange among all ranks, their clock and their report. */

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, ranks;

/* Zeroed memory, or the end of the job. */
static inline void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) {
        fprintf(stderr, "rank %d is out of memory: choose a smaller size\n", rank);
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
    return memory;
}

/* A pseudo-random number that every rank can compute (SplitMix64's finaliser). */
static inline uint64_t hash(uint64_t x) {
    x += 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

/* A buffer for each rank, and how many bytes it holds. */
typedef struct {
    void *data;
    int bytes;
} Parcel;

static inline Parcel parcel(size_t count, size_t size) {
    return (Parcel){allocate(count, size), (int)(count * size)};
}

/* Send out[r] to each rank r, and receive in[r] from it, all at once. An incoming parcel's `bytes`
 * is its room beforehand, and what arrived afterwards. MPI_Alltoallv would do, but Open MPI and
 * SimGrid would each choose an algorithm of their own, and send different messages. */
static inline void exchange(const Parcel *out, Parcel *in) {
    MPI_Request *requests = allocate(2 * ranks, sizeof *requests);
    MPI_Status *statuses = allocate(2 * ranks, sizeof *statuses);
    for (int r = 0; r < ranks; r++)
        MPI_Irecv(in[r].data, in[r].bytes, MPI_BYTE, r, 0, MPI_COMM_WORLD, &requests[r]);
    for (int step = 0; step < ranks; step++) {
        int r = (rank + step) % ranks;
        MPI_Isend(out[r].data, out[r].bytes, MPI_BYTE, r, 0, MPI_COMM_WORLD, &requests[ranks + r]);
    }
    MPI_Waitall(2 * ranks, requests, statuses);
    for (int r = 0; r < ranks; r++)
        MPI_Get_count(&statuses[r], MPI_BYTE, &in[r].bytes);
    free(requests);
    free(statuses);
}

/* Start MPI, and return the program's one argument, which is from `least` to `most`. */
static inline int start(int argc, char **argv, const char *name, int usual, int least, int most) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    char *rest = "";
    long value = argc > 1 ? strtol(argv[1], &rest, 10) : usual;
    if (argc > 2 || *rest || value < least || value > most) {
        if (rank == 0)
            fprintf(stderr, "usage: %s [%s], from %d to %d\n", argv[0], name, least, most);
        MPI_Finalize();
        exit(2);
    }
    return (int)value;
}

/* Open MPI connects two ranks at their first message, so that is sent before the clock starts. */
static inline double start_clock(void) {
    Parcel *out = allocate(ranks, sizeof *out), *in = allocate(ranks, sizeof *in);
    exchange(out, in);
    free(out);
    free(in);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

/* The slowest rank's time. It waits for all, so that no rank's checking delays another's work. */
static inline double stop_clock(double started) {
    double mine = MPI_Wtime() - started, longest;
    MPI_Allreduce(&mine, &longest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return longest;
}

/* Print one JSON object, end MPI, and return the exit code: 1 if any rank found `errors`. */
static inline int finish(const char *program, int size, double seconds, long errors) {
    long all;
    MPI_Allreduce(&errors, &all, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("{\"program\": \"%s\", \"ranks\": %d, \"size\": %d, \"seconds\": %.6f, "
               "\"errors\": %ld}\n", program, ranks, size, seconds, all);
    MPI_Finalize();
    return all > 0;
}
