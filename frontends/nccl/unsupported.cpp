// The rest of what NCCL 2.32 exports, so that a program which only mentions these still loads. No
// function reads its arguments, and on every supported ABI the caller removes them.
#include "boundary.hpp"

namespace {

ncclResult_t refuse_function(const char* function) {
  return rf::nccl::guard(function, nullptr, [] {
    throw rf::nccl::Failure(ncclInvalidUsage,
                            "rankfold does not provide this; it has the host API of NCCL 2.28.3");
  });
}

}  // namespace

// As ncclTeam_t. Zeros are a team without ranks.
struct EmptyTeam {
  int ranks;
  int rank;
  int stride;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define RF_NCCL_DEFINE(result, name, ...)                                          \
  extern "C" __attribute__((visibility("default"))) result name() { __VA_ARGS__; } \
  RF_NCCL_PROFILING_NAME(name)
#define RF_NCCL_UNSUPPORTED(name) RF_NCCL_DEFINE(ncclResult_t, name, return refuse_function(#name))
// For those that cannot return an error. ncclGetLastError and NCCL_DEBUG still tell of it.
#define RF_NCCL_UNSUPPORTED_AS(result, name, value) \
  RF_NCCL_DEFINE(result, name, refuse_function(#name); return value)
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-identifier-naming): the names are NCCL's.

// NCCL_DEBUG is read anew for each line, so there is nothing to reset.
RF_NCCL_DEFINE(void, ncclResetDebugInit, );
RF_NCCL_DEFINE(void, ncclResetDebugInitInternal, );

RF_NCCL_UNSUPPORTED(ncclAllGatherConfig);
RF_NCCL_UNSUPPORTED(ncclAllReduceConfig);
RF_NCCL_UNSUPPORTED(ncclAlltoAllConfig);
RF_NCCL_UNSUPPORTED(ncclBroadcastConfig);
RF_NCCL_UNSUPPORTED(ncclCommGetUniqueId);
RF_NCCL_UNSUPPORTED(ncclCommGrow);
RF_NCCL_UNSUPPORTED(ncclCommMemStats);
RF_NCCL_UNSUPPORTED(ncclCommQueryProperties);
RF_NCCL_UNSUPPORTED(ncclCommResume);
RF_NCCL_UNSUPPORTED(ncclCommRevoke);
RF_NCCL_UNSUPPORTED(ncclCommSuspend);
RF_NCCL_UNSUPPORTED(ncclDevCommCreate);
RF_NCCL_UNSUPPORTED(ncclDevCommDestroy);
RF_NCCL_UNSUPPORTED(ncclGatherConfig);
RF_NCCL_UNSUPPORTED(ncclGetCftDeviceLeInfo);
RF_NCCL_UNSUPPORTED(ncclGetLsaDevicePointer);
RF_NCCL_UNSUPPORTED(ncclGetLsaMultimemDevicePointer);
RF_NCCL_UNSUPPORTED(ncclGetMultimemDeviceLeInfo);
RF_NCCL_UNSUPPORTED(ncclGetMultimemDevicePointer);
RF_NCCL_UNSUPPORTED(ncclGetPeerDeviceLeInfo);
RF_NCCL_UNSUPPORTED(ncclGetPeerDevicePointer);
RF_NCCL_UNSUPPORTED(ncclGinBarrierCreateRequirement);
RF_NCCL_UNSUPPORTED(ncclGinInboxA2ACreateRequirement);
RF_NCCL_UNSUPPORTED(ncclGinOutboxCreateRequirement);
RF_NCCL_UNSUPPORTED(ncclLLA2ACreateRequirement);
RF_NCCL_UNSUPPORTED(ncclLsaBarrierCreateRequirement);
RF_NCCL_UNSUPPORTED(ncclParamBind);
RF_NCCL_UNSUPPORTED(ncclParamGet);
RF_NCCL_UNSUPPORTED(ncclParamGetAllParameterKeys);
RF_NCCL_UNSUPPORTED(ncclParamGetI16);
RF_NCCL_UNSUPPORTED(ncclParamGetI32);
RF_NCCL_UNSUPPORTED(ncclParamGetI64);
RF_NCCL_UNSUPPORTED(ncclParamGetI8);
RF_NCCL_UNSUPPORTED(ncclParamGetParameter);
RF_NCCL_UNSUPPORTED(ncclParamGetStr);
RF_NCCL_UNSUPPORTED(ncclParamGetU16);
RF_NCCL_UNSUPPORTED(ncclParamGetU32);
RF_NCCL_UNSUPPORTED(ncclParamGetU64);
RF_NCCL_UNSUPPORTED(ncclParamGetU8);
RF_NCCL_UNSUPPORTED(ncclPutSignal);
RF_NCCL_UNSUPPORTED(ncclReduceConfig);
RF_NCCL_UNSUPPORTED(ncclReduceScatterConfig);
RF_NCCL_UNSUPPORTED(ncclScatterConfig);
RF_NCCL_UNSUPPORTED(ncclSetEncryption);
RF_NCCL_UNSUPPORTED(ncclSignal);
RF_NCCL_UNSUPPORTED(ncclWaitSignal);
RF_NCCL_UNSUPPORTED(ncclWinGetUserPtr);

RF_NCCL_UNSUPPORTED_AS(void, ncclParamDumpAll, );
RF_NCCL_UNSUPPORTED_AS(int, ncclLLA2ACalcSlots, -1);
RF_NCCL_UNSUPPORTED_AS(int, ncclTeamRankToLsa, -1);
RF_NCCL_UNSUPPORTED_AS(int, ncclTeamRankToWorld, -1);
RF_NCCL_UNSUPPORTED_AS(EmptyTeam, ncclTeamCft, {});
RF_NCCL_UNSUPPORTED_AS(EmptyTeam, ncclTeamCftMultimem, {});
RF_NCCL_UNSUPPORTED_AS(EmptyTeam, ncclTeamLsa, {});
RF_NCCL_UNSUPPORTED_AS(EmptyTeam, ncclTeamRail, {});
RF_NCCL_UNSUPPORTED_AS(EmptyTeam, ncclTeamWorld, {});

// NOLINTEND(readability-identifier-naming)
