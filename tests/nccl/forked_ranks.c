/* Four processes reduce, one is killed, and the rest shrink and go on. Written for NCCL alone. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(readability-identifier-naming) */
#include <nccl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define RANKS 4
#define VICTIM 1
#define REQUIRE(condition) require(condition, #condition)

static void require(int holds, const char* condition) {
  if (holds) return;
  fprintf(stderr, "%s failed: %s\n", condition, ncclGetLastError(NULL));
  exit(1);
}

static void run_rank(ncclUniqueId id, int rank, const int* finished) {
  ncclComm_t comm = NULL;
  ncclComm_t rest = NULL;
  ncclResult_t state = ncclSuccess;
  int victim = VICTIM;
  int sum = 0;
  char mark = 0;
  alarm(50);
  REQUIRE(ncclCommInitRank(&comm, RANKS, id, rank) == ncclSuccess);
  REQUIRE(ncclAllReduce(&rank, &sum, 1, ncclInt, ncclSum, comm, NULL) == ncclSuccess);
  REQUIRE(sum == 0 + 1 + 2 + 3);
  if (rank == VICTIM) {
    for (int other = 1; other < RANKS; ++other) REQUIRE(read(finished[0], &mark, 1) == 1);
    raise(SIGKILL);
  }
  REQUIRE(write(finished[1], &mark, 1) == 1);

  /* Rank 3 does not know of the loss yet when it begins to shrink. */
  if (rank != 3) {
    REQUIRE(ncclAllReduce(&rank, &sum, 1, ncclInt, ncclSum, comm, NULL) == ncclRemoteError);
    REQUIRE(ncclCommGetAsyncError(comm, &state) == ncclSuccess && state == ncclRemoteError);
    REQUIRE(strstr(ncclGetLastError(comm), "rank 1") != NULL);
    if (rank == 0) printf("%s\n", ncclGetLastError(comm));
  }
  REQUIRE(ncclCommShrink(comm, &victim, 1, &rest, NULL, NCCL_SHRINK_DEFAULT) == ncclSuccess);
  REQUIRE(ncclCommAbort(comm) == ncclSuccess);
  REQUIRE(ncclAllReduce(&rank, &sum, 1, ncclInt, ncclSum, rest, NULL) == ncclSuccess);
  REQUIRE(sum == 0 + 2 + 3);
  REQUIRE(ncclCommCount(rest, &sum) == ncclSuccess);
  if (rank == 0) printf("%d ranks are left\n", sum);
  REQUIRE(ncclCommFinalize(rest) == ncclSuccess);
  REQUIRE(ncclCommDestroy(rest) == ncclSuccess);
}

int main(void) {
  ncclUniqueId id;
  pid_t children[RANKS];
  int finished[2];
  int failures = 0;
  REQUIRE(ncclGetUniqueId(&id) == ncclSuccess);
  REQUIRE(pipe(finished) == 0);
  for (int rank = 0; rank < RANKS; ++rank) {
    children[rank] = fork();
    REQUIRE(children[rank] >= 0);
    if (children[rank] == 0) {
      run_rank(id, rank, finished);
      return 0;
    }
  }
  for (int rank = 0; rank < RANKS; ++rank) {
    int status = 0;
    REQUIRE(waitpid(children[rank], &status, 0) == children[rank]);
    failures += rank == VICTIM ? !WIFSIGNALED(status) : status != 0;
  }
  return failures;
}
