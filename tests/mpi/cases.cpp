// Correct programs that random calls do not make.
#include <sys/resource.h>

#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <thread>

#include "shapes.hpp"
#include "shim.hpp"

namespace rf::test {
namespace {

void expect_sum_of_ranks(MPI_Comm comm) {
  int sum = rank_in(comm);
  EXPECT(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS);
  EXPECT(sum == size_of(comm) * (size_of(comm) - 1) / 2);
}

float term(int rank, int index) {
  return std::sin(rank * 7.0F + index) * std::pow(10.0F, (rank + index) % 7);
}

float canonical_sum(int low, int high, int index) {
  if (high - low == 1) return term(low, index);
  const int middle = low + static_cast<int>(std::bit_floor(static_cast<unsigned>(high - low - 1)));
  return canonical_sum(low, middle, index) + canonical_sum(middle, high, index);
}

long count_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

struct Record {
  char label[200];
  double value;
  char rest[300];
};

}  // namespace

SCENARIO(canonical_sums) {
  for (const int count : {1, 100, 30'000}) {
    std::vector<float> own(count);
    for (int index = 0; index < count; ++index) own[index] = term(rank_in(), index);
    std::vector<float> all(count);
    std::vector<float> rooted(count);
    std::vector<float> prefix(count);
    std::vector<float> share(count);
    const int each = count / size_of();
    MPI_Allreduce(own.data(), all.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Reduce(own.data(), rooted.data(), count, MPI_FLOAT, MPI_SUM, 1, MPI_COMM_WORLD);
    MPI_Scan(own.data(), prefix.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Reduce_scatter_block(own.data(), share.data(), each, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    for (int index = 0; index < count; ++index) {
      EXPECT(all[index] == canonical_sum(0, size_of(), index));
      EXPECT(prefix[index] == canonical_sum(0, rank_in() + 1, index));
    }
    EXPECT(rank_in() != 1 || rooted == all);
    EXPECT(std::equal(share.begin(), share.begin() + each, all.begin() + each * rank_in()));
  }
}

// Random values stay small, which cannot tell a signed type from an unsigned one.
SCENARIO(top_bits) {
  for (MPI_Datatype type :
       {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
        MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}) {
    int64_t value = rank_in() == 0 ? -1 : 1;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, type, MPI_MAX, MPI_COMM_WORLD);
    EXPECT(static_cast<int8_t>(value) == -1);
  }
  MPI_Offset offset = -rank_in();
  MPI_Allreduce(MPI_IN_PLACE, &offset, 1, MPI_OFFSET, MPI_MIN, MPI_COMM_WORLD);
  EXPECT(offset == 1 - size_of());
}

SCENARIO(fortran_90_types) {
  std::array<MPI_Datatype, 3> types{};
  MPI_Type_create_f90_integer(9, types.data());
  MPI_Type_create_f90_real(15, 300, &types[1]);
  MPI_Type_create_f90_complex(15, 300, &types[2]);
  int whole = 1;
  std::array<double, 3> parts = {0.5, 1.5, 2.5};
  MPI_Allreduce(MPI_IN_PLACE, &whole, 1, types[0], MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, parts.data(), 1, types[1], MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &parts[1], 1, types[2], MPI_SUM, MPI_COMM_WORLD);
  const int n = size_of();
  EXPECT(whole == n && parts == std::array{0.5 * n, 1.5 * n, 2.5 * n});
}

// The type names one field, by its absolute address. The op assigns whole records.
SCENARIO(records_at_bottom) {
  static std::array<Record, 300> records;
  static MPI_Aint first = 0;
  MPI_Get_address(records.data(), &first);
  const MPI_Aint field = first + offsetof(Record, value);
  MPI_Datatype one = MPI_DATATYPE_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(1, 1, &field, MPI_DOUBLE, &one);
  MPI_Type_create_resized(one, first, sizeof(Record), &type);
  MPI_Type_commit(&type);
  const auto keep_left = [](void* left, void* right, int* count,
                            MPI_Datatype*) {  // NOLINT(*-const-parameter)
    const auto at = [](void* buffer) {
      return reinterpret_cast<Record*>(reinterpret_cast<MPI_Aint>(buffer) + first);
    };
    std::copy_n(at(left), *count, at(right));
  };
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(keep_left, 0, &op);
  for (int index = 0; Record& record : records)
    record = {"label", 1000.0 * rank_in() + index++, "rest"};
  MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, records.size(), type, op, MPI_COMM_WORLD);
  for (int index = 0; const Record& record : records) {
    EXPECT(record.value == index++ && record.label == std::string("label") &&
           record.rest == std::string("rest"));
  }
  MPI_Op_free(&op);
  MPI_Type_free(&type);
  MPI_Type_free(&one);
}

SCENARIO(blocks_of_one_array) {
  // Every rank is sent the same cell, which lies between those that are received.
  const int n = size_of();
  std::vector<int> cells(2 * n, rank_in());
  const std::vector<int> ones(n, 1);
  std::vector<int> even(n);
  for (int rank = 0; rank < n; ++rank) even[rank] = 2 * rank;
  const std::vector<int> zeros(n, 0);
  MPI_Alltoallv(&cells[1], ones.data(), zeros.data(), MPI_INT, cells.data(), ones.data(),
                even.data(), MPI_INT, MPI_COMM_WORLD);
  for (int rank = 0; rank < n; ++rank)
    EXPECT(cells[2 * rank] == rank && cells[2 * rank + 1] == rank_in());
  MPI_Scatterv(&cells[1], ones.data(), zeros.data(), MPI_INT, cells.data(), 1, MPI_INT, 1,
               MPI_COMM_WORLD);
  EXPECT(cells[0] == 1);
}

// MPI_IN_PLACE is the address 1 in Open MPI, and -1 in MPICH.
SCENARIO(bytes_around_bottom) {
  std::vector<char> bytes(size_of());
  MPI_Aint second = 0;
  MPI_Get_address(&bytes[1], &second);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(1, 1, &second, MPI_CHAR, &type);
  MPI_Type_commit(&type);
  const std::vector<int> ones(size_of(), 1);
  std::vector<int> displacements(size_of());
  std::iota(displacements.begin(), displacements.end(), -1);
  const auto own = static_cast<char>(rank_in() + 1);
  MPI_Allgatherv(&own, 1, MPI_CHAR, MPI_BOTTOM, ones.data(), displacements.data(), type,
                 MPI_COMM_WORLD);
  for (int rank = 0; rank < size_of(); ++rank) EXPECT(bytes[rank] == rank + 1);
  MPI_Type_free(&type);
}

SCENARIO(empty_types_and_null_buffers) {
  MPI_Datatype empty = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(0, MPI_INT, &empty);
  MPI_Type_commit(&empty);
  const bool is_first = rank_in() == 0;
  MPI_Bcast(nullptr, is_first ? 5 : 0, is_first ? empty : MPI_DOUBLE, 0, MPI_COMM_WORLD);
  MPI_Alltoall(nullptr, 3, empty, nullptr, 0, MPI_INT, MPI_COMM_WORLD);
  MPI_Allreduce(nullptr, nullptr, 0, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT(MPI_Allreduce(nullptr, nullptr, 4, empty, composition(), MPI_COMM_WORLD) == MPI_SUCCESS);
  MPI_Type_free(&empty);
}

SCENARIO(churn) {
  long descriptors = 0;
  for (int round = 0; round < 12; ++round) {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, (rank_in() + round) % 3 / 2, round % 2 == 0 ? 0 : -rank_in(),
                   &part);
    compare_random_calls(part, round, 4);
    MPI_Comm_dup(part, &copy);
    // MPICH keeps a communicator until its last request has ended. Open MPI 4 would crash.
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(part, &request);
#ifdef OPEN_MPI
    MPI_Wait(&request, MPI_STATUS_IGNORE);
#endif
    MPI_Comm_free(&part);
    expect_sum_of_ranks(copy);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&copy);
    if (round == 5) descriptors = count_descriptors();
  }
  // The host may have made a connection more. A leak would have cost one for each communicator.
  EXPECT(count_descriptors() < descriptors + 6);
}

// The other side of each message goes on to the collective only once the message is through.
SCENARIO(progress) {
  constexpr int kCount = 1 << 20;
  MPI_Datatype spaced = MPI_DATATYPE_NULL;  // So that neither side can copy it all alone.
  MPI_Type_vector(kCount / 512, 256, 512, MPI_INT, &spaced);
  MPI_Type_commit(&spaced);
  MPI_Barrier(MPI_COMM_WORLD);
  for (const int sender : {0, 1}) {
    std::vector<int> data(kCount, rank_in());
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank_in() == 0 && sender == 0)
      MPI_Issend(data.data(), 1, spaced, 1, 0, MPI_COMM_WORLD, &request);
    if (rank_in() == 0 && sender == 1)
      MPI_Irecv(data.data(), 1, spaced, 1, 0, MPI_COMM_WORLD, &request);
    if (rank_in() == 1) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      if (sender == 0) MPI_Recv(data.data(), 1, spaced, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (sender == 1) MPI_Ssend(data.data(), 1, spaced, 0, 0, MPI_COMM_WORLD);
    }
    expect_sum_of_ranks(MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(rank_in() > 1 || data[kCount - 512] == sender);
  }
  MPI_Type_free(&spaced);
}

// Before MPI_Finalize, 2 calls are handled and 5 passed.
SCENARIO(passed_calls) {
  const int n = size_of();
  expect_sum_of_ranks(MPI_COMM_WORLD);

  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm inter = MPI_COMM_NULL;
  const bool is_first = rank_in() == 0;
  MPI_Comm_split(MPI_COMM_WORLD, is_first ? 0 : 1, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, is_first ? 1 : 0, 0, &inter);
  const int one = 1;
  int others = 0;
  MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, inter);
  EXPECT(others == (is_first ? n - 1 : 1));
  MPI_Comm_free(&inter);

  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(&one, &others, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT(others == n);

  MPI_Comm ring = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &n, &one, 0, &ring);
  const int rank = rank_in();
  std::array<int, 2> neighbours{};
  MPI_Neighbor_allgather(&rank, 1, MPI_INT, neighbours.data(), 1, MPI_INT, ring);
  EXPECT(neighbours == std::array{(rank + n - 1) % n, (rank + 1) % n});

  // A user op on elements that are too large, and on ones that only one rank spreads too widely.
  const auto add = [](void* left, void* right, int*, MPI_Datatype*) {
    *static_cast<int*>(right) += *static_cast<int*>(left);
  };
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(add, 1, &op);
  std::array<MPI_Datatype, 2> types{};
  MPI_Type_contiguous(5000, MPI_INT, types.data());
  MPI_Type_vector(2, 1, rank == 1 ? 50'000 : 1, MPI_INT, &types[1]);
  for (MPI_Datatype& type : types) {
    MPI_Type_commit(&type);
    std::vector<int> data(50'001, 1);
    MPI_Allreduce(MPI_IN_PLACE, data.data(), 1, type, op, MPI_COMM_WORLD);
    EXPECT(data[0] == n);
    MPI_Type_free(&type);
  }

  // As a library cleans up, within MPI_Finalize.
  const auto clean_up = [](MPI_Comm, int, void*, void*) {
    expect_sum_of_ranks(MPI_COMM_WORLD);
    return MPI_SUCCESS;
  };
  int keyval = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &keyval, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, keyval, nullptr);
}

// Only rank 1 has a device. 2 calls are handled and 3 passed.
SCENARIO(device_memory) {
  static int cell = 0;
  int* const data = &cell;
  if (rank_in() == 1) fake_device(data);
  expect_sum_of_ranks(MPI_COMM_WORLD);
  for (const int root : {0, 1}) {
    *data = rank_in();
    MPI_Bcast(data, 1, MPI_INT, root, MPI_COMM_WORLD);
    EXPECT(*data == root);
  }
  int sum = 0;
  MPI_Allreduce(data, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT(sum == size_of());
  expect_sum_of_ranks(MPI_COMM_WORLD);
}

// Each rank in turn can open nothing while a communicator is set up. Rank 0 would raise its limit.
SCENARIO(no_descriptors) {
  for (int victim = 1; victim < size_of(); ++victim) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    std::vector<int> cells(size_of());
    PMPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, cells.data(), 1, MPI_INT, comm);  // Connects the host.
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlimit none{0, limit.rlim_max};
    if (rank_in() == victim) setrlimit(RLIMIT_NOFILE, &none);
    expect_sum_of_ranks(comm);
    setrlimit(RLIMIT_NOFILE, &limit);
    expect_sum_of_ranks(comm);
    MPI_Comm_free(&comm);
  }
  expect_sum_of_ranks(MPI_COMM_WORLD);
}

SCENARIO(sum) { expect_sum_of_ranks(MPI_COMM_WORLD); }

// For two ranks, with about 5 GiB each. Not part of the suite.
SCENARIO(huge_counts) {
  constexpr size_t kBytes = (size_t{1} << 31) + 4096;
  std::vector<uint8_t> data(kBytes, rank_in() + 1);
  const auto expect_all = [&](int value) {
    EXPECT(data[0] == value && std::memcmp(data.data(), &data[1], kBytes - 1) == 0);
  };
  MPI_Bcast(data.data(), kBytes / 2, MPI_UINT16_T, 1, MPI_COMM_WORLD);
  expect_all(2);
#if MPI_VERSION >= 4
  MPI_Allreduce_c(MPI_IN_PLACE, data.data(), kBytes, MPI_UINT8_T, MPI_SUM, MPI_COMM_WORLD);
  expect_all(4);
#endif
  // One element of more than 2 GiB that must be packed: its halves are swapped.
  MPI_Datatype swapped = MPI_DATATYPE_NULL;
  MPI_Type_create_indexed_block(2, kBytes / 2, std::array<int, 2>{kBytes / 2, 0}.data(), MPI_BYTE,
                                &swapped);
  MPI_Type_commit(&swapped);
  if (rank_in() == 0) data[5] = 77;
  MPI_Bcast(data.data(), rank_in() == 0 ? 1 : kBytes / 2, rank_in() == 0 ? swapped : MPI_UINT16_T,
            0, MPI_COMM_WORLD);
  EXPECT(rank_in() == 0 || (data[kBytes / 2 + 5] == 77 && data[5] != 77));
}

}  // namespace rf::test
