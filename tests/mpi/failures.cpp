// Wrong programs. None may hang.
#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <thread>

#include "program.hpp"
#include "shim.hpp"

namespace rf::test {
namespace {

// What the error handler was given last.
int handled_code = MPI_SUCCESS;

void record_error(MPI_Comm* /*comm*/, int* code, ...) { handled_code = *code; }

void record_errors_of(MPI_Comm comm) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(record_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
}

std::string text_of(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return text.data();
}

void expect_handled(int wanted_class, const std::vector<std::string>& phrases) {
  int error_class = MPI_SUCCESS;
  MPI_Error_class(handled_code, &error_class);
  const std::string message = text_of(handled_code);
  for (const std::string& phrase : phrases) {
    if (message.find(phrase) == std::string::npos)
      fail(__FILE__, __LINE__, phrase + " in: " + message);
  }
  EXPECT(message.starts_with("rankfold: MPI_"));
#ifdef OPEN_MPI
  EXPECT(error_class == wanted_class);
#else
  EXPECT(text_of(error_class) == text_of(wanted_class));
#endif
  handled_code = MPI_SUCCESS;
}

void expect_error(int code, int wanted_class, const std::vector<std::string>& phrases) {
  EXPECT(code != MPI_SUCCESS && code == handled_code);
  expect_handled(wanted_class, phrases);
}

// Gives a communicator whose errors return, and frees it.
void on_a_copy(const std::function<void(MPI_Comm)>& run) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  record_errors_of(comm);
  run(comm);
  PMPI_Barrier(MPI_COMM_WORLD);  // So that no rank hears first that another has left.
  MPI_Comm_free(&comm);
}

void print_any_error(int code) {
  if (code != MPI_SUCCESS) std::printf("returned: %s\n", text_of(code).c_str());
}

std::array<int, 64> ints;

int add_ints(int count, MPI_Comm comm) {
  return MPI_Allreduce(MPI_IN_PLACE, ints.data(), count, MPI_INT, MPI_SUM, comm);
}

}  // namespace

SCENARIO(returned_mismatches) {
  const bool is_odd = rank_in() == 1;
  on_a_copy([&](MPI_Comm comm) {
    for (int repeat = 0; repeat < 2; ++repeat) {
      expect_error(add_ints(is_odd ? 6 : 4, comm), MPI_ERR_OTHER,
                   {"MPI_Allreduce", "count=4", "rank 1 called all_reduce(count=6"});
    }
  });
  on_a_copy([&](MPI_Comm comm) {
    expect_error(is_odd ? MPI_Barrier(comm) : add_ints(1, comm), MPI_ERR_OTHER,
                 {"rank 1 called barrier"});
  });
  on_a_copy([&](MPI_Comm comm) {
    const int code = MPI_Allreduce(MPI_IN_PLACE, ints.data(), 1, is_odd ? MPI_FLOAT : MPI_INT,
                                   is_odd ? MPI_MAX : MPI_SUM, comm);
    expect_error(code, MPI_ERR_OTHER, {"i32, sum", "f32, max"});
  });
  on_a_copy([&](MPI_Comm comm) {
    const int count = is_odd ? 3 : 2;
    const int code = MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, ints.data(), count, MPI_INT, comm);
    expect_error(code, MPI_ERR_OTHER, {"MPI_Allgather", "count=8", "count=12"});
  });
  // Only one rank asks for a vote.
  on_a_copy([&](MPI_Comm comm) {
    const int code =
        MPI_Allreduce(MPI_IN_PLACE, ints.data(), 1, MPI_INT, is_odd ? MPI_MAXLOC : MPI_SUM, comm);
    expect_error(code, MPI_ERR_OTHER, {"rank 1 called"});
  });
  // Roots hear from nobody, so they may learn of it only as they free the communicator.
  on_a_copy([&](MPI_Comm comm) { MPI_Bcast(ints.data(), 1, MPI_INT, rank_in(), comm); });
  expect_handled(MPI_ERR_OTHER, {"root"});
  EXPECT(add_ints(1, MPI_COMM_WORLD) == MPI_SUCCESS);
}

SCENARIO(returned_bad_arguments) {
  // If all ranks are refused, the communicator goes on.
  on_a_copy([](MPI_Comm comm) {
    int* const data = ints.data();
    expect_error(add_ints(-1, comm), MPI_ERR_COUNT, {"-1"});
    expect_error(MPI_Bcast(data, 1, MPI_INT, size_of(), comm), MPI_ERR_ROOT, {"root is"});
    expect_error(MPI_Bcast(data, 1, MPI_DATATYPE_NULL, 0, comm), MPI_ERR_TYPE, {"null"});
    expect_error(MPI_Bcast(nullptr, 1, MPI_INT, 0, comm), MPI_ERR_BUFFER, {"null"});
    expect_error(MPI_Scan(data, data + 1, 1, MPI_INT, MPI_OP_NULL, comm), MPI_ERR_OP, {"null"});
    expect_error(MPI_Allreduce(data, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER,
                 {"MPI_IN_PLACE"});
    expect_error(MPI_Allreduce(data, data + 1, 4, MPI_INT, MPI_SUM, comm), MPI_ERR_ARG,
                 {"overlap"});
    expect_error(MPI_Allgather(data, 2, MPI_INT, data + 2, 1, MPI_INT, comm), MPI_ERR_TRUNCATE,
                 {"8 bytes"});
    expect_error(MPI_Allgatherv(data, 1, MPI_INT, data + 1, nullptr, nullptr, MPI_INT, comm),
                 MPI_ERR_ARG, {"null"});
    // The host judges an op that MPI does not define for the type.
    const int verdict = PMPI_Allreduce(data, data + 1, 1, MPI_FLOAT, MPI_BXOR, comm);
    const int code = MPI_Allreduce(data, data + 1, 1, MPI_FLOAT, MPI_BXOR, comm);
    EXPECT((code == MPI_SUCCESS) == (verdict == MPI_SUCCESS));
    EXPECT(add_ints(1, comm) == MPI_SUCCESS);
  });
  // A refused rank's next call must not pair with the one that the others are in.
  on_a_copy([](MPI_Comm comm) {
    if (rank_in() == 1) expect_error(add_ints(-1, comm), MPI_ERR_COUNT, {"-1"});
    expect_error(add_ints(1, comm), MPI_ERR_OTHER, {"rank 1"});
  });
}

// The rest end the job, unless this comes before them.
SCENARIO(errors_return) { MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN); }

SCENARIO(mismatch) { print_any_error(add_ints(rank_in() == 1 ? 6 : 4, MPI_COMM_WORLD)); }

SCENARIO(rank_1_leaves) {
  if (rank_in() != 1) print_any_error(add_ints(1, MPI_COMM_WORLD));
  // Whether this fails too depends on who notices first.
  MPI_Finalize();
  std::exit(EXIT_SUCCESS);
}

SCENARIO(rank_1_is_hours_late) {
  PMPI_Barrier(MPI_COMM_WORLD);
  if (rank_in() == 1) std::this_thread::sleep_for(std::chrono::milliseconds(200));
  hurry_clock(rank_in() == 0);
  MPI_Barrier(MPI_COMM_WORLD);
  hurry_clock(false);
}

// It waits for a message instead, as in a deadlock.
SCENARIO(rank_1_never_comes) {
  if (rank_in() == 1) MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  hurry_clock(rank_in() == 0);
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace rf::test
