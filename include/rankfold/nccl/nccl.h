/* The host API of NCCL 2.28, as librankfold_nccl.so serves it on CUDA and host memory. Put this
 * folder on the include path in place of NVIDIA's; the binary interface is the same. It needs no
 * CUDA header.
 *
 * A call has ended, and its output is written, once it or the outermost ncclGroupEnd has returned
 * ncclSuccess. On CUDA memory it begins after the work that its stream holds. docs/nccl.md lists
 * all differences from NCCL.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
/* NVIDIA's header has the same guard, so a program that reaches both gets one. */
#ifndef NCCL_H_
#define NCCL_H_

#include <limits.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Tells this header from NVIDIA's. */
#define RANKFOLD_NCCL 1

#define NCCL_MAJOR 2
#define NCCL_MINOR 28
#define NCCL_PATCH 3
#define NCCL_SUFFIX ""
/* Up to 2.8 the minor version had one digit. */
#define NCCL_VERSION(major, minor, patch) \
  ((major) * ((major) > 2 || (minor) > 8 ? 10000 : 1000) + (minor) * 100 + (patch))
#define NCCL_VERSION_CODE 22803

/* ---- Types ----------------------------------------------------------------------------------- */

#ifndef __DRIVER_TYPES_H__
typedef struct CUstream_st* cudaStream_t;
#endif
typedef struct ncclComm* ncclComm_t;
typedef struct ncclWindow_vidmem* ncclWindow_t;

#define NCCL_COMM_NULL NULL
#define NCCL_UNIQUE_ID_BYTES 128
#define NCCL_CONFIG_UNDEF_INT INT_MIN
#define NCCL_CONFIG_UNDEF_PTR NULL
#define NCCL_UNDEF_FLOAT (-1.0f)
#define NCCL_SPLIT_NOCOLOR (-1)
#define NCCL_SHRINK_DEFAULT 0
#define NCCL_SHRINK_ABORT 1
#define NCCL_WIN_DEFAULT 0
#define NCCL_WIN_COLL_SYMMETRIC 1
#define NCCL_WIN_REQUIRED_ALIGNMENT 4096
#define NCCL_CTA_POLICY_DEFAULT 0
#define NCCL_CTA_POLICY_EFFICIENCY 1
#define NCCL_CTA_POLICY_ZERO 2

typedef enum {
  ncclSuccess = 0,
  ncclUnhandledCudaError = 1,
  ncclSystemError = 2,
  ncclInternalError = 3,
  ncclInvalidArgument = 4,
  ncclInvalidUsage = 5, /* Also when ranks disagree about a call. */
  ncclRemoteError = 6,  /* A rank is lost or late, or has aborted. */
  ncclInProgress = 7,   /* No error: poll ncclCommGetAsyncError. */
  ncclNumResults = 8
} ncclResult_t;

typedef enum {
  ncclInt8 = 0,
  ncclChar = 0,
  ncclUint8 = 1,
  ncclInt32 = 2,
  ncclInt = 2,
  ncclUint32 = 3,
  ncclInt64 = 4,
  ncclUint64 = 5,
  ncclFloat16 = 6,
  ncclHalf = 6,
  ncclFloat32 = 7,
  ncclFloat = 7,
  ncclFloat64 = 8,
  ncclDouble = 8,
  ncclBfloat16 = 9,
  ncclFloat8e4m3 = 10,
  ncclFloat8e5m2 = 11,
  ncclNumTypes = 12
} ncclDataType_t;

typedef enum {
  ncclSum = 0,
  ncclProd = 1,
  ncclMax = 2, /* Max and min skip NaN. */
  ncclMin = 3,
  ncclAvg = 4,
  ncclNumOps = 5, /* Values from here on come from ncclRedOpCreatePreMulSum. */
  ncclMaxRedOp = 0x7fffffff
} ncclRedOp_t;

typedef enum {
  ncclScalarDevice = 0,       /* Read when each call starts, after the work of its stream. */
  ncclScalarHostImmediate = 1 /* Read when the op is created. */
} ncclScalarResidence_t;

/* Also the secret that admits a rank: keep it private. */
typedef struct {
  char internal[NCCL_UNIQUE_ID_BYTES];
} ncclUniqueId;

/* Start from NCCL_CONFIG_INITIALIZER. Only blocking and commName have an effect. */
typedef struct ncclConfig_v22800 {
  size_t size;
  unsigned int magic;
  unsigned int version;
  int blocking;
  int cgaClusterSize;
  int minCTAs;
  int maxCTAs;
  const char* netName;
  int splitShare;
  int trafficClass;
  const char* commName;
  int collnetEnable;
  int CTAPolicy;
  int shrinkShare;
  int nvlsCTAs;
  int nChannelsPerNetPeer;
  int nvlinkCentricSched;
} ncclConfig_t;

#define NCCL_CONFIG_INITIALIZER \
  {sizeof(ncclConfig_t),        \
   0xcafebeef,                  \
   NCCL_VERSION_CODE,           \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   NULL,                        \
   INT_MIN,                     \
   INT_MIN,                     \
   NULL,                        \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN}

typedef struct ncclSimInfo_v22200 {
  size_t size;
  unsigned int magic;
  unsigned int version;
  float estimatedTime;
} ncclSimInfo_t;

#define NCCL_SIM_INFO_INITIALIZER \
  {sizeof(ncclSimInfo_t), 0x74685283, NCCL_VERSION_CODE, NCCL_UNDEF_FLOAT}

/* ---- Functions ------------------------------------------------------------------------------- */

/* Each function has a second name, with p in front, by which a profiler's wrapper reaches it. */
#define RF_NCCL_API(result, name, parameters)                    \
  __attribute__((visibility("default"))) result name parameters; \
  __attribute__((visibility("default"))) result p##name parameters

/* clang-format off */
RF_NCCL_API(ncclResult_t, ncclGetVersion, (int* version));
RF_NCCL_API(const char*, ncclGetErrorString, (ncclResult_t result));
/* The message of this thread's last error, or else of the process's. comm may be NULL. */
RF_NCCL_API(const char*, ncclGetLastError, (ncclComm_t comm));

/* Good on this host only, unless NCCL_SOCKET_IFNAME or RANKFOLD_INTERFACE is set. */
RF_NCCL_API(ncclResult_t, ncclGetUniqueId, (ncclUniqueId* id));
RF_NCCL_API(ncclResult_t, ncclCommInitRank,
            (ncclComm_t* comm, int nranks, ncclUniqueId id, int rank));
RF_NCCL_API(ncclResult_t, ncclCommInitRankConfig,
            (ncclComm_t* comm, int nranks, ncclUniqueId id, int rank, ncclConfig_t* config));
RF_NCCL_API(ncclResult_t, ncclCommInitRankScalable,
            (ncclComm_t* comm, int nranks, int rank, int id_count, ncclUniqueId* ids,
             ncclConfig_t* config));
/* Makes all ranks in this process. A device may repeat, and for host memory need not exist. */
RF_NCCL_API(ncclResult_t, ncclCommInitAll, (ncclComm_t* comms, int nranks, const int* devices));
RF_NCCL_API(ncclResult_t, ncclCommSplit,
            (ncclComm_t comm, int color, int key, ncclComm_t* newcomm, ncclConfig_t* config));
/* Called by the ranks that stay, all with the same list. */
RF_NCCL_API(ncclResult_t, ncclCommShrink,
            (ncclComm_t comm, int* exclude, int exclude_count, ncclComm_t* newcomm,
             ncclConfig_t* config, int flags));
/* Reports calls that the other ranks did not match, and sends that they did not receive. */
RF_NCCL_API(ncclResult_t, ncclCommFinalize, (ncclComm_t comm));
RF_NCCL_API(ncclResult_t, ncclCommDestroy, (ncclComm_t comm));
/* Ends what is under way, on any thread, and destroys comm. */
RF_NCCL_API(ncclResult_t, ncclCommAbort, (ncclComm_t comm));

RF_NCCL_API(ncclResult_t, ncclCommGetAsyncError, (ncclComm_t comm, ncclResult_t* state));
RF_NCCL_API(ncclResult_t, ncclCommCount, (ncclComm_t comm, int* count));
RF_NCCL_API(ncclResult_t, ncclCommUserRank, (ncclComm_t comm, int* rank));
RF_NCCL_API(ncclResult_t, ncclCommCuDevice, (ncclComm_t comm, int* device));

/* Memory of the current device if the program has started CUDA. Otherwise host memory that the
 * ranks on this host read in place. */
RF_NCCL_API(ncclResult_t, ncclMemAlloc, (void** memory, size_t bytes));
RF_NCCL_API(ncclResult_t, ncclMemFree, (void* memory));
RF_NCCL_API(ncclResult_t, ncclCommRegister,
            (ncclComm_t comm, void* buffer, size_t bytes, void** handle));
RF_NCCL_API(ncclResult_t, ncclCommDeregister, (ncclComm_t comm, void* handle));
RF_NCCL_API(ncclResult_t, ncclCommWindowRegister,
            (ncclComm_t comm, void* buffer, size_t bytes, ncclWindow_t* window, int flags));
RF_NCCL_API(ncclResult_t, ncclCommWindowDeregister, (ncclComm_t comm, ncclWindow_t window));

/* The sum of each rank's input times its own scalar. For this comm and datatype only. */
RF_NCCL_API(ncclResult_t, ncclRedOpCreatePreMulSum,
            (ncclRedOp_t* op, void* scalar, ncclDataType_t datatype,
             ncclScalarResidence_t residence, ncclComm_t comm));
RF_NCCL_API(ncclResult_t, ncclRedOpDestroy, (ncclRedOp_t op, ncclComm_t comm));

/* In place, in these four: send == recv. */
RF_NCCL_API(ncclResult_t, ncclAllReduce,
            (const void* send, void* recv, size_t count, ncclDataType_t datatype, ncclRedOp_t op,
             ncclComm_t comm, cudaStream_t stream));
RF_NCCL_API(ncclResult_t, ncclReduce,
            (const void* send, void* recv, size_t count, ncclDataType_t datatype, ncclRedOp_t op,
             int root, ncclComm_t comm, cudaStream_t stream));
RF_NCCL_API(ncclResult_t, ncclBroadcast,
            (const void* send, void* recv, size_t count, ncclDataType_t datatype, int root,
             ncclComm_t comm, cudaStream_t stream));
RF_NCCL_API(ncclResult_t, ncclAlltoAll,
            (const void* send, void* recv, size_t count_per_rank, ncclDataType_t datatype,
             ncclComm_t comm, cudaStream_t stream));
RF_NCCL_API(ncclResult_t, ncclBcast,
            (void* buffer, size_t count, ncclDataType_t datatype, int root, ncclComm_t comm,
             cudaStream_t stream));
/* In place, in these four: the smaller buffer is this rank's block of the larger. */
RF_NCCL_API(ncclResult_t, ncclReduceScatter,
            (const void* send, void* recv, size_t count_per_rank, ncclDataType_t datatype,
             ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream));
RF_NCCL_API(ncclResult_t, ncclAllGather,
            (const void* send, void* recv, size_t count_per_rank, ncclDataType_t datatype,
             ncclComm_t comm, cudaStream_t stream));
RF_NCCL_API(ncclResult_t, ncclGather,
            (const void* send, void* recv, size_t count_per_rank, ncclDataType_t datatype,
             int root, ncclComm_t comm, cudaStream_t stream));
RF_NCCL_API(ncclResult_t, ncclScatter,
            (const void* send, void* recv, size_t count_per_rank, ncclDataType_t datatype,
             int root, ncclComm_t comm, cudaStream_t stream));
RF_NCCL_API(ncclResult_t, ncclSend,
            (const void* send, size_t count, ncclDataType_t datatype, int peer, ncclComm_t comm,
             cudaStream_t stream));
RF_NCCL_API(ncclResult_t, ncclRecv,
            (void* recv, size_t count, ncclDataType_t datatype, int peer, ncclComm_t comm,
             cudaStream_t stream));

/* Groups nest. This thread's calls are put aside, and the outermost end makes them together. */
RF_NCCL_API(ncclResult_t, ncclGroupStart, (void));
RF_NCCL_API(ncclResult_t, ncclGroupEnd, (void));
/* Ends a group without moving its data. The estimate is always NCCL_UNDEF_FLOAT. */
RF_NCCL_API(ncclResult_t, ncclGroupSimulateEnd, (ncclSimInfo_t* info));
/* clang-format on */

#undef RF_NCCL_API

#ifdef __cplusplus
}
#endif

#endif
