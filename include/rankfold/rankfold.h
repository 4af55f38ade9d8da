/* rankfold: collectives that are fast, repeatable to the bit, and report failures by rank.
 *
 * This is the stable C ABI. Rules that hold for every function:
 *
 * - A function that can fail returns an rf_status. rf_last_error() then says why.
 * - Options may be NULL. Otherwise they start with their own size, and zero means the default in
 *   every field. Non-zero bytes beyond the fields that this version knows are an error.
 * - A communicator serves one call at a time. Only rf_comm_abort, the functions that take it as
 *   const, and rf_request_test, _wait and _notify may overlap another call on it. Different
 *   communicators may be used from different threads at once.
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
  /* A rank exited, was killed, is cut off, or left before making this call. */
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
  RF_ERROR_INTERNAL = 10,
  /* An index is out of range. In-place data is untouched; a separate output may be part written. */
  RF_ERROR_OUT_OF_RANGE = 11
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
  RF_BYTE = 18,       /* For calls that only copy, and for user ops. */
  /* For RF_MINLOC and RF_MAXLOC: a C struct of a value and then an index.
   * Padding comes out as 0. */
  RF_F32_I32 = 19,
  RF_F64_I32 = 20,
  RF_I16_I32 = 21,
  RF_I32_I32 = 22,
  RF_I64_I32 = 23,
  RF_F32_I64 = 24,
  RF_F64_I64 = 25,
  RF_I64_I64 = 26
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
  RF_LXOR = 14,
  RF_MINLOC = 15, /* The pair whose value RF_MIN would give; among equals, the lowest index. */
  RF_MAXLOC = 16,
  RF_USER = 17 /* rf_call_options.user_function. */
};

/* Sets right[i] = left[i] op right[i], for i < count. left comes from the lower ranks, so op need
 * not commute. Both are aligned as an array of the elements would be. It may run on any thread that
 * moves the call on, and must not call into rankfold. */
typedef void (*rf_user_function)(void* context, const void* left, void* right, size_t count);

#define RF_MAX_USER_ELEMENT_SIZE 16384

/* The size of one element in bytes, or 0 if there is no such type. */
RF_API size_t rf_dtype_size(rf_dtype dtype);

/* Short names such as "bf16" and "sum", or NULL if there is no such type or op. */
RF_API const char* rf_dtype_name(rf_dtype dtype);
RF_API const char* rf_op_name(rf_op op);

/* ---- Kinds of memory ------------------------------------------------------------------------- */

/* Where all buffers of a call lie. Its other arguments are always in host memory. */
typedef int32_t rf_memory;
enum {
  RF_MEMORY_HOST = 0,
  /* What one CUDA device can reach, aligned to the size of an element. */
  RF_MEMORY_CUDA = 1
};

/* RF_OK if calls can take that memory here. Otherwise RF_ERROR_UNSUPPORTED, with the cause. */
RF_API rf_status rf_memory_check(rf_memory memory);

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
  /* The name or address of the interface through which other hosts reach this process, which then
   * listens there for as long as it lives. Default: RANKFOLD_INTERFACE. Without either, or with "",
   * the id is good on this host only. */
  const char* network_interface;
} rf_unique_id_options;

/* Runs on the waiting thread, every 1 to 4 milliseconds, while a call waits for another rank. It
 * must not call into the same communicator. A non-zero result aborts the communicator. */
typedef int (*rf_wait_callback)(void* context);

typedef struct rf_comm_options {
  size_t struct_size;
  /* How long creation, and each call, may wait without progress. Default: RANKFOLD_TIMEOUT. */
  double timeout_seconds;
  /* "auto", or a list that forces and excludes algorithms, such as "all_reduce:ring,^bruck".
   * Default: RANKFOLD_ALGORITHM. The same on every rank, as are protocol, tuning_file, relaxed and
   * transport. */
  const char* algorithm;
  /* "auto", "ll", "ll128", "simple" or "direct". Default: RANKFOLD_PROTOCOL. */
  const char* protocol;
  rf_wait_callback on_wait;
  void* on_wait_context;
  /* The path of a file that `rankfold tune` wrote. Default: RANKFOLD_TUNING. */
  const char* tuning_file;
  /* Non-zero: float sums and products may be folded in another order than the canonical one. */
  int32_t relaxed;
  int32_t reserved;
  /* The rest is not for a split or a dup, which keep their parent's network. */
  /* "auto" or "shm,tcp": shared memory within a host, and TCP between hosts. Or "shm,ucx"; or
   * "shm", "tcp" or "ucx" alone. Default: RANKFOLD_TRANSPORT. */
  const char* transport;
  /* The name or address of the interface on which this rank listens in a job that spans hosts.
   * Default: RANKFOLD_INTERFACE, or else the one that routes to the rendezvous. */
  const char* network_interface;
  /* Ranks with different labels act as if on different hosts, so that one machine can stand in for
   * a cluster. All ranks have a label, or none. Default: RANKFOLD_HOST_LABEL. */
  const char* host_label;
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

/* Where a rank is, as seen by the caller. The pointers are valid until the communicator is
 * destroyed. */
typedef struct rf_rank_info {
  /* Ranks that share memory have the same host. Hosts count from 0, in the order of their ranks. */
  int32_t host;
  int32_t host_count;
  const char* transport; /* What reaches it: "self", "shm", "tcp" or "ucx". */
  const char* address;   /* Where it listens, such as "10.0.0.2:41873"; "" on a single host. */
  uint64_t reserved[4];  /* Set to 0. */
} rf_rank_info;

/* A key-value store that all ranks reach. Each function returns 0, or non-zero if it failed. */
typedef struct rf_store {
  size_t struct_size;
  void* context;
  /* Replaces any value that the key has. */
  int (*set)(void* context, const char* key, const void* value, size_t bytes);
  /* Copies up to capacity bytes of the key's value, and sets *out_bytes to its whole length, or to
   * 0 if it has none. Never waits for a value. */
  int (*get)(void* context, const char* key, void* value, size_t capacity, size_t* out_bytes);
} rf_store;

/* Sets block r of recv to rank r's send, each of that many bytes. Non-zero means that it failed. */
typedef int (*rf_all_gather_function)(void* context, const void* send, void* recv, size_t bytes);

/* Makes an id for rf_comm_create. One process makes it and hands it to all ranks. */
RF_API rf_status rf_get_unique_id(const rf_unique_id_options* options, rf_unique_id* out_id);

/* Joins the communicator that id names, and returns once all size ranks have. Ranks may be
 * processes or threads, and may arrive in any order. */
RF_API rf_status rf_comm_create(const rf_unique_id* id, int rank, int size,
                                const rf_comm_options* options, rf_comm** out_comm);

/* Joins the job that `rankfold run`, torchrun, mpirun, mpiexec or srun started. Without a launcher,
 * makes a world of one. Repeated calls pair in order and must not overlap. */
RF_API rf_status rf_comm_create_from_env(const rf_comm_options* options, rf_comm** out_comm);

/* Joins the ranks that call this on the same store, on one host or several. Its keys begin with
 * "rankfold/", and may be used again once a creation has ended or its ranks are gone. The job's
 * secret passes through the store, unless RANKFOLD_SECRET is set. */
RF_API rf_status rf_comm_create_from_store(const rf_store* store, int rank, int size,
                                           const rf_comm_options* options, rf_comm** out_comm);

/* The same through an all-gather of the caller's, which is called a few times. A rank whose
 * creation fails makes no further such call, although the others may. */
RF_API rf_status rf_comm_create_from_all_gather(rf_all_gather_function all_gather, void* context,
                                                int rank, int size, const rf_comm_options* options,
                                                rf_comm** out_comm);

/* A collective. Ranks that pass the same color get one new communicator, in which they are ordered
 * by key and then by their rank in comm. A negative color gets NULL. The defaults of options are
 * comm's. */
RF_API rf_status rf_comm_split(rf_comm* comm, int color, int key, const rf_comm_options* options,
                               rf_comm** out_comm);

/* A split that keeps all ranks as they are. Calls on the two communicators never meet. */
RF_API rf_status rf_comm_dup(rf_comm* comm, const rf_comm_options* options, rf_comm** out_comm);

/* Makes a working communicator of the ranks that call this, in their old order. comm serves no
 * further collectives, and must still be destroyed. */
RF_API rf_status rf_comm_shrink(rf_comm* comm, const rf_shrink_options* options,
                                rf_comm** out_comm);

/* Makes blocked and later calls return RF_ERROR_ABORTED, on every rank. Frees nothing. Safe from
 * any thread and from a signal handler. Of the shrinks under way, it ends only this rank's. */
RF_API rf_status rf_comm_abort(rf_comm* comm);

/* Describes the error that ended the communicator. Returns RF_OK if out_info was filled. */
RF_API rf_status rf_comm_get_error(const rf_comm* comm, rf_error_info* out_info);

/* Describes this thread's last failed call, be it a creation or on no communicator at all. The
 * message is rf_last_error(), and the pointers last as long as that. */
RF_API rf_status rf_get_last_error(rf_error_info* out_info);

/* Optional. Waits until this rank's requests have ended and the other ranks have matched its calls
 * and received its sends. Reports what is mismatched or undelivered. No call but rf_comm_destroy
 * may follow. */
RF_API rf_status rf_comm_finalize(rf_comm* comm);

/* Frees the communicator without waiting for any rank's calls. What its finished calls sent is
 * still delivered; requests under way end with RF_ERROR_ABORTED. It gives other hosts up to 2 s to
 * take that over. NULL is ignored. */
RF_API void rf_comm_destroy(rf_comm* comm);

/* Both return -1 for NULL. */
RF_API int rf_comm_rank(const rf_comm* comm);
RF_API int rf_comm_size(const rf_comm* comm);

RF_API rf_status rf_comm_get_rank_info(const rf_comm* comm, int rank, rf_rank_info* out_info);

/* ---- Shared buffers -------------------------------------------------------------------------- */

typedef struct rf_mem_options {
  size_t struct_size;
} rf_mem_options;

/* Memory that the ranks on this host can read in place, so that calls on it skip a copy. It serves
 * any communicator, and each rank chooses for itself whether to use it. It is aligned to at least
 * 64 bytes. 0 bytes give NULL. */
RF_API rf_status rf_mem_alloc(size_t bytes, const rf_mem_options* options, void** out_memory);

/* No call may still be using the memory. NULL is ignored. */
RF_API rf_status rf_mem_free(void* memory);

/* ---- Requests and groups --------------------------------------------------------------------- */

/* A call, or a group of calls, that goes on while the caller does other things. Its buffers belong
 * to it until it has ended. All other arguments are copied. */
typedef struct rf_request rf_request;

/* Runs once when a request ends, on whichever thread ends it: possibly the caller's, before the
 * call has returned. rf_last_error() explains a failure. It may make further calls, which should be
 * non-blocking: other requests of this process may stand still until it returns. */
typedef void (*rf_completion_callback)(void* context, rf_status status);

/* Sets *out_done, and returns the request's status if that is non-zero. Never waits for a rank. */
RF_API rf_status rf_request_test(rf_request* request, int* out_done);

/* Returns the request's status, once it has ended and its callback has returned. */
RF_API rf_status rf_request_wait(rf_request* request);

/* Has callback run once the request has ended: at once if it has. This is for waking a thread or an
 * event loop, so the callback must not call into rankfold. Only once for a request, and not for one
 * that is persistent. */
RF_API rf_status rf_request_notify(rf_request* request, rf_completion_callback callback,
                                   void* context);

/* Runs a persistent request again. It must not be under way. */
RF_API rf_status rf_request_start(rf_request* request);

/* Frees the handle. A request that is under way goes on. NULL is ignored. */
RF_API void rf_request_destroy(rf_request* request);

/* Its fields make a group non-blocking or persistent, as those of rf_call_options do a call. */
typedef struct rf_group_options {
  size_t struct_size;
  rf_request** out_request;
  rf_completion_callback on_complete;
  void* on_complete_context;
  int32_t persistent;
  int32_t reserved;
} rf_group_options;

/* Between these, this thread's calls on any communicators are checked and put aside. The outermost
 * rf_group_end starts them together, and waits for those that have no request or callback of their
 * own. So sends and receives need no safe order, one thread can drive several ranks, and small
 * collectives share one wait. Ranks need not group their calls alike.
 *
 * A group may instead hold creations, splits and dups. They run side by side, and set their
 * out_comm before rf_group_end returns. Only the outermost rf_group_end takes options. */
RF_API rf_status rf_group_start(void);
RF_API rf_status rf_group_end(const rf_group_options* options);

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
  /* Either makes the call non-blocking. It still pairs with blocking calls of other ranks, and a
   * communicator's collectives run in the order in which they were made. If the call itself fails,
   * *out_request is NULL and the callback never runs. */
  rf_request** out_request;
  rf_completion_callback on_complete;
  void* on_complete_context;
  /* Non-zero: the call is only checked and planned, and each rf_request_start makes it. */
  int32_t persistent;
  /* For sends and receives, and only for them: 0 or more. */
  int32_t tag;
  /* For RF_USER, and only for it. */
  rf_user_function user_function;
  void* user_context;
  /* The bytes of one element of a user op on RF_BYTE. Default: the size of the call's type. */
  size_t user_element_size;
  /* The same on every rank that takes part. With RF_MEMORY_CUDA the call begins after the work that
   * stream holds when it is started. It ends, as on the host, once the result is complete. */
  rf_memory memory;
  int32_t reserved2;
  void* stream; /* A cudaStream_t. Default: the legacy default stream. */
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

/* Block r of root's recv = rank r's send. In place: root's send is its block of recv. */
RF_API rf_status rf_gather(rf_comm* comm, const void* send, void* recv, size_t count_per_rank,
                           rf_dtype dtype, int root, const rf_call_options* options);

/* Rank r's recv = block r of root's send. In place: root's recv is its block of send. */
RF_API rf_status rf_scatter(rf_comm* comm, const void* send, void* recv, size_t count_per_rank,
                            rf_dtype dtype, int root, const rf_call_options* options);

/* Rank r's recv = the reduction over ranks 0 to r. In place: send == recv. */
RF_API rf_status rf_scan(rf_comm* comm, const void* send, void* recv, size_t count, rf_dtype dtype,
                         rf_op op, const rf_call_options* options);

/* The same over ranks 0 to r - 1. Rank 0's recv is ignored. */
RF_API rf_status rf_exclusive_scan(rf_comm* comm, const void* send, void* recv, size_t count,
                                   rf_dtype dtype, rf_op op, const rf_call_options* options);

typedef struct rf_rank_pair {
  int32_t source;
  int32_t target;
} rf_rank_pair;

/* Each target's recv = its source's send, and every other rank's recv = zeros. All ranks pass the
 * same pairs, in any order. No rank is a source twice, or a target twice. In place: send == recv.
 */
RF_API rf_status rf_permute(rf_comm* comm, const void* send, void* recv, size_t count,
                            rf_dtype dtype, const rf_rank_pair* pairs, size_t pair_count,
                            const rf_call_options* options);

/* In the calls below each rank's block has a count of its own, and arrays have one entry for each
 * rank. Offsets are in elements, and NULL puts the blocks end to end. Blocks of recv must not
 * overlap. A receiver whose count differs from its sender's gets RF_ERROR_MISMATCH. */

/* In place: send is this rank's block of recv. */
RF_API rf_status rf_all_gather_v(rf_comm* comm, const void* send, size_t send_count, void* recv,
                                 const size_t* recv_counts, const size_t* recv_offsets,
                                 rf_dtype dtype, const rf_call_options* options);

/* recv and its arrays matter only at root. In place: root's send is its block of recv. */
RF_API rf_status rf_gather_v(rf_comm* comm, const void* send, size_t send_count, void* recv,
                             const size_t* recv_counts, const size_t* recv_offsets, rf_dtype dtype,
                             int root, const rf_call_options* options);

/* send and its arrays matter only at root. In place: root's recv is its block of send. */
RF_API rf_status rf_scatter_v(rf_comm* comm, const void* send, const size_t* send_counts,
                              const size_t* send_offsets, void* recv, size_t recv_count,
                              rf_dtype dtype, int root, const rf_call_options* options);

/* In place: the block for a rank is the very block that is received from it. */
RF_API rf_status rf_all_to_all_v(rf_comm* comm, const void* send, const size_t* send_counts,
                                 const size_t* send_offsets, void* recv, const size_t* recv_counts,
                                 const size_t* recv_offsets, rf_dtype dtype,
                                 const rf_call_options* options);

/* The same with a type for each block, and offsets in bytes. An empty block's type is ignored. */
RF_API rf_status rf_all_to_all_w(rf_comm* comm, const void* send, const size_t* send_counts,
                                 const size_t* send_byte_offsets, const rf_dtype* send_dtypes,
                                 void* recv, const size_t* recv_counts,
                                 const size_t* recv_byte_offsets, const rf_dtype* recv_dtypes,
                                 const rf_call_options* options);

/* The blocks of send lie end to end, and all ranks pass the same counts. In place: recv is this
 * rank's block of send, or recv == send. */
RF_API rf_status rf_reduce_scatter_v(rf_comm* comm, const void* send, void* recv,
                                     const size_t* counts, rf_dtype dtype, rf_op op,
                                     const rf_call_options* options);

/* Sends match receives in order for each pair of ranks and each options.tag, and must agree in
 * count and type. A send to another rank may block until its receive is posted. */
RF_API rf_status rf_send(rf_comm* comm, const void* send, size_t count, rf_dtype dtype, int peer,
                         const rf_call_options* options);
RF_API rf_status rf_recv(rf_comm* comm, void* recv, size_t count, rf_dtype dtype, int peer,
                         const rf_call_options* options);

/* Sets *out_found to whether a send from peer with this tag has arrived, and has no receive yet.
 * Never waits. */
RF_API rf_status rf_probe(rf_comm* comm, int peer, int tag, int* out_found);

/* As the target or source of rf_send_recv: leaves that half out. */
#define RF_NO_RANK (-1)

/* A send and a receive that go on side by side. The buffers must not overlap. */
RF_API rf_status rf_send_recv(rf_comm* comm, const void* send, size_t send_count, int target,
                              void* recv, size_t recv_count, int source, rf_dtype dtype,
                              const rf_call_options* options);

/* ---- Indexed kernels ------------------------------------------------------------------------- */

/* These need no communicator, and may be called from several threads at once. Each result is, bit
 * for bit, that of one loop in row-major order. An output must not overlap itself or an input. */

#define RF_MAX_DIMS 8

/* A view of memory. Inputs are only read. The pointers need to last only for the call. */
typedef struct rf_tensor {
  void* data; /* The element at position 0. May be NULL if the tensor is empty. */
  rf_dtype dtype;
  int32_t ndim; /* 0 to RF_MAX_DIMS. */
  const int64_t* shape;
  const int64_t* strides; /* In elements, of either sign or 0. NULL means dense and row-major. */
} rf_tensor;

/* How a scatter joins an update to the table's value. On bool, add and max are OR. */
typedef int32_t rf_reduction;
enum {
  RF_REDUCE_NONE = 0, /* The last update wins. */
  RF_REDUCE_ADD = 1,
  RF_REDUCE_MUL = 2,
  RF_REDUCE_MIN = 3, /* NaN propagates, and -0 < +0. */
  RF_REDUCE_MAX = 4
};

/* What an index outside [0, n) does. */
typedef int32_t rf_out_of_range;
enum {
  RF_INDEX_ERROR = 0,    /* RF_ERROR_OUT_OF_RANGE, naming the first such index. */
  RF_INDEX_SKIP = 1,     /* A scatter drops the update; a gather gives zero. */
  RF_INDEX_CLAMP = 2,    /* 0 or n - 1. */
  RF_INDEX_WRAP = 3,     /* Floor modulo: -1 is n - 1. */
  RF_INDEX_UNCHECKED = 4 /* The caller vouches that there is none. */
};

/* Calls task(task_context, i) once for each i in [0, count), and returns when all have returned.
 * Any threads and any order will do, since tasks never wait for each other. */
typedef void (*rf_task)(void* task_context, int32_t index);
typedef void (*rf_parallel_for)(void* context, int32_t count, rf_task task, void* task_context);

/* Where a device records an index that is out of range. It must start as zeros, and keeps the first
 * fault of all the calls that it is given to. */
typedef struct rf_index_fault {
  int64_t found;    /* 0 or 1. */
  int64_t position; /* In the row-major order of indices. */
  int64_t index;
  int64_t bound; /* The length of the axis. */
} rf_index_fault;

typedef struct rf_tensor_options {
  size_t struct_size;
  rf_out_of_range out_of_range;
  /* Non-zero: n is first added, once, to a negative index. */
  int32_t negative_indices;
  /* Non-zero: a scatter may apply its updates in any order. On a CPU it keeps their order. */
  int32_t relaxed;
  /* The most threads to use, the caller's included. Default: RANKFOLD_THREADS. */
  int32_t threads;
  /* Replaces rankfold's own threads. A plan keeps both, so the context must outlive it. */
  rf_parallel_for parallel_for;
  void* parallel_for_context;
  /* Forces a variant, by a name that `rankfold explain` lists. Default: the planner's choice. */
  const char* variant;
  /* With RF_MEMORY_CUDA a call only adds work to stream, and can be captured in a graph. */
  rf_memory memory;
  int32_t reserved;
  /* The rest is for RF_MEMORY_CUDA only. A plan takes it from each run's rf_tensor_data instead. */
  void* stream; /* A cudaStream_t. Default: the legacy default stream. */
  /* Device memory of rf_tensor_plan_scratch_bytes, aligned to 256 bytes. Default: the call
   * allocates and frees it in stream order. */
  void* workspace;
  size_t workspace_bytes;
  /* For RF_INDEX_ERROR, in memory that the device can write. Without it the call waits until the
   * stream has checked the indices, returns any error, and cannot be captured. */
  rf_index_fault* index_fault;
} rf_tensor_options;

/* Indices are RF_I32, RF_I64 or RF_U32. A negative axis counts from the end. */

/* out has the shape x[:axis] + indices[batch_dims:] + x[axis + 1:]. x and indices agree in their
 * first batch_dims dimensions; a negative batch_dims counts from the end of indices. */
RF_API rf_status rf_tensor_gather(const rf_tensor* x, const rf_tensor* indices, int axis,
                                  int batch_dims, const rf_tensor* out,
                                  const rf_tensor_options* options);

/* out[i][j] = x[indices[i][j]][j], for axis 0. out has the shape of indices, which is no larger
 * than x off the axis. */
RF_API rf_status rf_tensor_gather_elements(const rf_tensor* x, const rf_tensor* indices, int axis,
                                           const rf_tensor* out, const rf_tensor_options* options);

/* out = x, then out[indices[i][j]][j] op= updates[i][j], for axis 0. indices is no larger than
 * updates, nor than x off the axis. In place: out is the same view as x. */
RF_API rf_status rf_tensor_scatter_elements(const rf_tensor* x, const rf_tensor* indices,
                                            const rf_tensor* updates, int axis,
                                            rf_reduction reduction, const rf_tensor* out,
                                            const rf_tensor_options* options);

/* table[indices[r]] op= src[r], in place. indices is [R], [1, R] or [R, 1], and src is
 * [R] + table[1:]. */
RF_API rf_status rf_tensor_scatter_rows(const rf_tensor* table, const rf_tensor* indices,
                                        const rf_tensor* src, rf_reduction reduction,
                                        const rf_tensor_options* options);

/* table.flat[indices[p]] op= src[p], in place. flat counts the view's elements in row-major order,
 * whatever its strides. src has the shape of indices. */
RF_API rf_status rf_tensor_scatter_flat(const rf_tensor* table, const rf_tensor* indices,
                                        const rf_tensor* src, rf_reduction reduction,
                                        const rf_tensor_options* options);

typedef int32_t rf_padding;
enum {
  RF_PAD_EXPLICIT = 0,  /* pad_before and pad_after. */
  RF_PAD_VALID = 1,     /* None. */
  RF_PAD_SAME = 2,      /* Enough for ceil(size / stride) outputs; an odd cell goes at the end. */
  RF_PAD_SAME_LOWER = 3 /* An odd cell goes at the start. */
};

#define RF_MAX_POOL_DIMS 3

/* As in options, zero means the default. Arrays are outermost first, and zero beyond ndim. */
typedef struct rf_pool_window {
  size_t struct_size;
  int32_t ndim; /* The number of spatial dimensions: 1 to RF_MAX_POOL_DIMS. */
  rf_padding padding;
  int64_t size[RF_MAX_POOL_DIMS];
  int64_t strides[RF_MAX_POOL_DIMS];   /* Default: size. */
  int64_t dilations[RF_MAX_POOL_DIMS]; /* Default: 1. */
  int64_t pad_before[RF_MAX_POOL_DIMS];
  int64_t pad_after[RF_MAX_POOL_DIMS];
  /* Non-zero: keep a last window that overhangs, unless it starts in the end padding. */
  int32_t ceil_mode;
  /* Non-zero: x is [N, spatial..., C]. Default: [N, C, spatial...]. N may be left out, and with
   * channels first so may both. */
  int32_t channels_last;
  /* Non-zero: one window covers each plane. The arrays and padding must be zero. */
  int32_t is_global;
  int32_t reserved;
} rf_pool_window;

/* out = the largest value in each window; padding never wins, NaN propagates, and -0 < +0. argmax
 * may be NULL. Otherwise it is RF_I64, has the shape of out, and gets the row-major position within
 * its plane of each window's first largest value or first NaN. */
RF_API rf_status rf_tensor_max_pool(const rf_tensor* x, const rf_pool_window* window,
                                    const rf_tensor* out, const rf_tensor* argmax,
                                    const rf_tensor_options* options);

typedef struct rf_shape {
  int32_t ndim;
  int32_t reserved; /* Set to 0. */
  int64_t sizes[RF_MAX_DIMS];
} rf_shape;

/* The shape that out must have. The tensors' data is ignored. */
RF_API rf_status rf_tensor_gather_shape(const rf_tensor* x, const rf_tensor* indices, int axis,
                                        int batch_dims, rf_shape* out_shape);
RF_API rf_status rf_tensor_max_pool_shape(const rf_tensor* x, const rf_pool_window* window,
                                          rf_shape* out_shape);

/* A call that has been checked and planned, for any data of the same types, shapes and strides.
 * Several threads may run one plan at once. */
typedef struct rf_tensor_plan rf_tensor_plan;

/* Each takes the arguments of its function, and ignores the tensors' data. */
RF_API rf_status rf_tensor_plan_gather(const rf_tensor* x, const rf_tensor* indices, int axis,
                                       int batch_dims, const rf_tensor* out,
                                       const rf_tensor_options* options, rf_tensor_plan** out_plan);
RF_API rf_status rf_tensor_plan_gather_elements(const rf_tensor* x, const rf_tensor* indices,
                                                int axis, const rf_tensor* out,
                                                const rf_tensor_options* options,
                                                rf_tensor_plan** out_plan);
RF_API rf_status rf_tensor_plan_scatter_elements(const rf_tensor* x, const rf_tensor* indices,
                                                 const rf_tensor* updates, int axis,
                                                 rf_reduction reduction, const rf_tensor* out,
                                                 const rf_tensor_options* options,
                                                 rf_tensor_plan** out_plan);
RF_API rf_status rf_tensor_plan_scatter_rows(const rf_tensor* table, const rf_tensor* indices,
                                             const rf_tensor* src, rf_reduction reduction,
                                             const rf_tensor_options* options,
                                             rf_tensor_plan** out_plan);
RF_API rf_status rf_tensor_plan_scatter_flat(const rf_tensor* table, const rf_tensor* indices,
                                             const rf_tensor* src, rf_reduction reduction,
                                             const rf_tensor_options* options,
                                             rf_tensor_plan** out_plan);
RF_API rf_status rf_tensor_plan_max_pool(const rf_tensor* x, const rf_pool_window* window,
                                         const rf_tensor* out, const rf_tensor* argmax,
                                         const rf_tensor_options* options,
                                         rf_tensor_plan** out_plan);

/* The data of one run. Fields that the planned call lacks must be NULL. */
typedef struct rf_tensor_data {
  size_t struct_size;
  const void* x;
  const void* indices;
  const void* updates; /* Or src. */
  void* out;           /* Or table. */
  void* argmax;
  /* As in rf_tensor_options. */
  void* stream;
  void* workspace;
  size_t workspace_bytes;
  rf_index_fault* index_fault;
} rf_tensor_data;

RF_API rf_status rf_tensor_plan_run(const rf_tensor_plan* plan, const rf_tensor_data* data);

/* The name of the plan's variant, and the extra memory that a run uses. NULL and 0 for NULL. */
RF_API const char* rf_tensor_plan_variant(const rf_tensor_plan* plan);
RF_API size_t rf_tensor_plan_scratch_bytes(const rf_tensor_plan* plan);

/* NULL is ignored. */
RF_API void rf_tensor_plan_destroy(rf_tensor_plan* plan);

/* ---- Sharded tables -------------------------------------------------------------------------- */

/* How the rows of a table are split across the ranks of a communicator. It holds no rows itself:
 * each call takes this rank's shard, so one handle serves a table, its gradient and its optimiser's
 * state. A call on it is a blocking collective, and counts as a call on the communicator.
 *
 * A bad index or argument on one rank is an error on all of them. No shard is then changed, and the
 * communicator stays usable. */
typedef struct rf_sharded_table rf_sharded_table;

typedef int32_t rf_sharding;
enum {
  RF_SHARD_BLOCKS = 0, /* The shards lie end to end, in rank order. They may have any sizes. */
  RF_SHARD_CYCLIC = 1  /* Row i is row i / size of rank i % size. */
};

typedef struct rf_sharded_table_options {
  size_t struct_size;
  rf_sharding sharding;
  int32_t reserved;
} rf_sharded_table_options;

/* A collective. local_rows is the length of this rank's shard. comm must outlive the table. */
RF_API rf_status rf_sharded_table_create(rf_comm* comm, int64_t local_rows,
                                         const rf_sharded_table_options* options,
                                         rf_sharded_table** out_table);

/* The rows of all shards together. -1 for NULL. */
RF_API int64_t rf_sharded_table_rows(const rf_sharded_table* table);

/* Which rank has a row, and where in its shard. */
RF_API rf_status rf_sharded_table_locate(const rf_sharded_table* table, int64_t row, int* out_rank,
                                         int64_t* out_local_row);

/* shard is [local_rows, ...], with the same type and row shape on all ranks. Each rank passes
 * indices of its own, of any shape, into the whole table. */

/* As rf_tensor_gather along axis 0 of the whole table: out is indices.shape + shard[1:]. */
RF_API rf_status rf_sharded_gather(rf_sharded_table* table, const rf_tensor* shard,
                                   const rf_tensor* indices, const rf_tensor* out,
                                   const rf_tensor_options* options);

/* As one rf_tensor_scatter_rows on the whole table, of all ranks' updates in rank order. src is
 * indices.shape + shard[1:]. With options.relaxed on all ranks, each first combines its own updates
 * of a row, which changes how float sums and products round. */
RF_API rf_status rf_sharded_scatter(rf_sharded_table* table, const rf_tensor* shard,
                                    const rf_tensor* indices, const rf_tensor* src,
                                    rf_reduction reduction, const rf_tensor_options* options);

/* Waits for no rank. NULL is ignored. */
RF_API void rf_sharded_table_destroy(rf_sharded_table* table);

#ifdef __cplusplus
}
#endif

#endif /* RANKFOLD_RANKFOLD_H */
