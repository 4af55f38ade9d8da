/* rankfold: collectives that are fast, repeatable to the bit, and report failures by rank.
 *
 * This is the stable C ABI. Rules that hold for every function:
 *
 * - A function that can fail returns an rf_status. rf_last_error() then says why.
 * - Options may be NULL. Otherwise they start with their own size, and zero means the default in
 *   every field. Non-zero bytes beyond the fields that this version knows are an error.
 * - A communicator serves one call at a time. Only rf_comm_abort, rf_comm_get_error, rf_comm_rank
 *   and rf_comm_size may overlap another call on it.
 * - Counts are in elements. Buffers need no alignment, and may be NULL when the count is 0.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef RANKFOLD_RANKFOLD_H
#define RANKFOLD_RANKFOLD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RF_VERSION_MAJOR 0
#define RF_VERSION_MINOR 1
#define RF_VERSION_PATCH 0

#define RF_API __attribute__((visibility("default")))

/* ---- Status ---------------------------------------------------------------------------------- */

typedef int32_t rf_status;
enum {
  RF_OK = 0,
  /* An argument or a setting is wrong. Nothing was written. */
  RF_ERROR_INVALID_ARGUMENT = 1,
  /* Ranks disagree about a call, or a send and its receive disagree. */
  RF_ERROR_MISMATCH = 2,
  /* A rank exited, was killed, or left before making this call. */
  RF_ERROR_PEER_LOST = 3,
  /* A rank did not arrive in time. */
  RF_ERROR_TIMEOUT = 4,
  /* A rank aborted the communicator or began to shrink it. */
  RF_ERROR_ABORTED = 5,
  /* The other ranks shrank the communicator without this one. */
  RF_ERROR_EXCLUDED = 6,
  /* Too few ranks took part in a shrink. */
  RF_ERROR_NO_QUORUM = 7,
  /* The operating system refused memory, a descriptor, a thread or a socket. */
  RF_ERROR_SYSTEM = 8,
  /* The request is valid, but this version or build cannot serve it. */
  RF_ERROR_UNSUPPORTED = 9,
  /* A defect in rankfold. */
  RF_ERROR_INTERNAL = 10
};

/* The name of a status, such as "RF_ERROR_MISMATCH". Never NULL. */
RF_API const char* rf_status_name(rf_status status);

/* The message of this thread's last failed call, or "". Valid until its next failed call. */
RF_API const char* rf_last_error(void);

/* The version of the loaded library, such as "0.1.0". */
RF_API const char* rf_version(void);

/* ---- Element types and reductions ------------------------------------------------------------ */

typedef int32_t rf_dtype;
enum {
  RF_I8 = 1,
  RF_U8 = 2,
  RF_I16 = 3,
  RF_U16 = 4,
  RF_I32 = 5,
  RF_U32 = 6,
  RF_I64 = 7,
  RF_U64 = 8,
  RF_F16 = 9,
  RF_BF16 = 10,
  RF_F32 = 11,
  RF_F64 = 12,
  RF_F8E4M3FN = 13,
  RF_F8E5M2 = 14,
  RF_BOOL = 15,       /* One byte. Any non-zero byte is true; a reduction gives 0 or 1. */
  RF_COMPLEX64 = 16,  /* Two f32: real, then imaginary. */
  RF_COMPLEX128 = 17, /* Two f64. */
  RF_BYTE = 18        /* For calls that only copy. */
};

typedef int32_t rf_op;
enum {
  RF_SUM = 1,
  RF_PROD = 2,
  RF_MIN = 3, /* NaN propagates, and -0 < +0. */
  RF_MAX = 4,
  RF_AVG = 5,    /* The sum, divided once by the number of ranks. */
  RF_MINNUM = 6, /* As RF_MIN, but NaN is skipped. */
  RF_MAXNUM = 7,
  RF_PREMUL_SUM = 8, /* The sum of each rank's input times its own rf_call_options.scale. */
  RF_BAND = 9,       /* Bitwise, on integers and bool. */
  RF_BOR = 10,
  RF_BXOR = 11,
  RF_LAND = 12, /* Logical, on integers and bool: the result is 0 or 1. */
  RF_LOR = 13,
  RF_LXOR = 14
};

/* The size of one element in bytes, or 0 if there is no such type. */
RF_API size_t rf_dtype_size(rf_dtype dtype);

/* Short names such as "bf16" and "sum", or NULL if there is no such type or op. */
RF_API const char* rf_dtype_name(rf_dtype dtype);
RF_API const char* rf_op_name(rf_op op);

/* ---- Communicators --------------------------------------------------------------------------- */

typedef struct rf_comm rf_comm;

/* As a timeout: wait for as long as it takes. Mismatches and lost ranks are still reported. */
#define RF_NO_TIMEOUT (-1.0)

/* Names one communicator, and is the secret that admits a rank to it: keep it private. */
typedef struct rf_unique_id {
  unsigned char bytes[128];
} rf_unique_id;

typedef struct rf_unique_id_options {
  size_t struct_size;
} rf_unique_id_options;

/* Runs on the waiting thread, every 1 to 4 milliseconds, while a call waits for another rank. It
 * must not call into the same communicator. A non-zero result aborts the communicator. */
typedef int (*rf_wait_callback)(void* context);

typedef struct rf_comm_options {
  size_t struct_size;
  /* How long creation, and each call, may wait without progress. Default: RANKFOLD_TIMEOUT. */
  double timeout_seconds;
  /* "auto", "one_shot" or "two_shot". Default: RANKFOLD_ALGORITHM. The same on every rank. */
  const char* algorithm;
  /* "auto", "ll", "ll128" or "simple". Default: RANKFOLD_PROTOCOL. The same on every rank. */
  const char* protocol;
  rf_wait_callback on_wait;
  void* on_wait_context;
} rf_comm_options;

typedef struct rf_shrink_options {
  size_t struct_size;
  /* How long to wait for live ranks before going on without them. Default: the communicator's. */
  double timeout_seconds;
  /* Ranks to leave out although they may be alive. The lists of all callers count, but for
   * those that were themselves left out before they called. */
  const int32_t* exclude;
  size_t exclude_count;
  /* Non-zero: go on even without a majority of the ranks that are not proven dead. */
  int32_t allow_minority;
  int32_t reserved;
} rf_shrink_options;

/* Why a communicator failed. The pointers are valid until it is destroyed. */
typedef struct rf_error_info {
  rf_status status;     /* RF_OK while the communicator works. */
  int32_t rank_count;   /* The length of ranks. */
  uint64_t call;        /* The collective at fault, counted from 1; 0 if it was no collective. */
  const int32_t* ranks; /* The ranks that disagree, are lost or are late, in rising order. */
  const char* message;
  uint64_t reserved[4]; /* Set to 0. */
} rf_error_info;

/* Makes an id for rf_comm_create. One rank makes it and hands it to the others on this host. */
RF_API rf_status rf_get_unique_id(const rf_unique_id_options* options, rf_unique_id* out_id);

/* Joins the communicator that id names, and returns once all size ranks have. Ranks may be
 * processes or threads, and may arrive in any order. */
RF_API rf_status rf_comm_create(const rf_unique_id* id, int rank, int size,
                                const rf_comm_options* options, rf_comm** out_comm);

/* Joins the job that `rankfold run` started. Without a launcher, makes a world of one; under any
 * other launcher, returns RF_ERROR_UNSUPPORTED. Repeated calls pair in order and must not overlap.
 */
RF_API rf_status rf_comm_create_from_env(const rf_comm_options* options, rf_comm** out_comm);

/* Makes a working communicator of the ranks that call this, in their old order. comm serves no
 * further collectives, and must still be destroyed. */
RF_API rf_status rf_comm_shrink(rf_comm* comm, const rf_shrink_options* options,
                                rf_comm** out_comm);

/* Makes blocked and later calls return RF_ERROR_ABORTED, on every rank. Frees nothing. Safe from
 * any thread and from a signal handler. Of the shrinks under way, it ends only this rank's. */
RF_API rf_status rf_comm_abort(rf_comm* comm);

/* Describes the error that ended the communicator. Returns RF_OK if out_info was filled. */
RF_API rf_status rf_comm_get_error(const rf_comm* comm, rf_error_info* out_info);

/* Optional. Waits until the other ranks have matched this rank's calls and received its sends,
 * and reports what is mismatched or undelivered. No call but rf_comm_destroy may follow. */
RF_API rf_status rf_comm_finalize(rf_comm* comm);

/* Frees the communicator without waiting. What it sent is still delivered. NULL is ignored. */
RF_API void rf_comm_destroy(rf_comm* comm);

/* Both return -1 for NULL. */
RF_API int rf_comm_rank(const rf_comm* comm);
RF_API int rf_comm_size(const rf_comm* comm);

/* ---- Collectives ----------------------------------------------------------------------------- */

typedef struct rf_call_options {
  size_t struct_size;
  /* How long this call may wait without progress. Default: the communicator's timeout. */
  double timeout_seconds;
  /* For RF_PREMUL_SUM, and only for it: this rank's factor, one value of type scale_dtype. */
  const void* scale;
  /* Default: the call's type. Float data takes any real type, integer data any integer type. */
  rf_dtype scale_dtype;
  int32_t reserved;
} rf_call_options;

/* recv = the reduction of every rank's send. In place: send == recv. */
RF_API rf_status rf_all_reduce(rf_comm* comm, const void* send, void* recv, size_t count,
                               rf_dtype dtype, rf_op op, const rf_call_options* options);

/* As rf_all_reduce, but only root receives; recv is ignored elsewhere. In place: send == recv. */
RF_API rf_status rf_reduce(rf_comm* comm, const void* send, void* recv, size_t count,
                           rf_dtype dtype, rf_op op, int root, const rf_call_options* options);

/* send holds one block for each rank; rank r receives the reduction of every rank's block r.
 * In place: recv is this rank's block of send, or recv == send. */
RF_API rf_status rf_reduce_scatter(rf_comm* comm, const void* send, void* recv,
                                   size_t count_per_rank, rf_dtype dtype, rf_op op,
                                   const rf_call_options* options);

/* Block r of recv = rank r's send. In place: send is this rank's block of recv. */
RF_API rf_status rf_all_gather(rf_comm* comm, const void* send, void* recv, size_t count_per_rank,
                               rf_dtype dtype, const rf_call_options* options);

/* Block r of recv = this rank's block of rank r's send. In place: send == recv. */
RF_API rf_status rf_all_to_all(rf_comm* comm, const void* send, void* recv, size_t count_per_rank,
                               rf_dtype dtype, const rf_call_options* options);

/* recv = root's send, which is ignored elsewhere. In place: send == recv. */
RF_API rf_status rf_broadcast(rf_comm* comm, const void* send, void* recv, size_t count,
                              rf_dtype dtype, int root, const rf_call_options* options);

/* Returns once every rank has called it. */
RF_API rf_status rf_barrier(rf_comm* comm, const rf_call_options* options);

/* Sends match receives in order for each pair of ranks, and must agree in count and type. A send
 * may block until its receive is posted, so peer cannot be the caller itself. */
RF_API rf_status rf_send(rf_comm* comm, const void* send, size_t count, rf_dtype dtype, int peer,
                         const rf_call_options* options);
RF_API rf_status rf_recv(rf_comm* comm, void* recv, size_t count, rf_dtype dtype, int peer,
                         const rf_call_options* options);

#ifdef __cplusplus
}
#endif

#endif /* RANKFOLD_RANKFOLD_H */
