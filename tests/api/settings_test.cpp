// Names, options and environment variables.
#include <array>
#include <cstring>
#include <limits>
#include <string>

#include "api/support/expect.hpp"
#include "api/support/process_state.hpp"
#include "api/support/ranks.hpp"

namespace rf::test {
namespace {

TEST(Names, VersionIsTheHeaders) {
  EXPECT_EQ(rf_version(), std::to_string(RF_VERSION_MAJOR) + "." +
                              std::to_string(RF_VERSION_MINOR) + "." +
                              std::to_string(RF_VERSION_PATCH));
}

TEST(Names, Statuses) {
  std::string names;
  for (rf_status status = 0; status <= 11; ++status) {
    names += std::string(rf_status_name(status)) + " ";
  }
  EXPECT_EQ(names,
            "RF_OK RF_ERROR_INVALID_ARGUMENT RF_ERROR_MISMATCH RF_ERROR_PEER_LOST "
            "RF_ERROR_TIMEOUT RF_ERROR_ABORTED RF_ERROR_EXCLUDED RF_ERROR_NO_QUORUM "
            "RF_ERROR_SYSTEM RF_ERROR_UNSUPPORTED RF_ERROR_INTERNAL RF_ERROR_OUT_OF_RANGE ");
  EXPECT_TRUE(rf_status_name(-1) != nullptr && rf_status_name(12) != nullptr);
}

TEST(Names, TypesAndTheirSizes) {
  std::string names;
  for (rf_dtype dtype = 1; dtype <= 26; ++dtype) {
    names += std::string(rf_dtype_name(dtype)) + ":" + std::to_string(rf_dtype_size(dtype)) + " ";
  }
  EXPECT_EQ(names,
            "i8:1 u8:1 i16:2 u16:2 i32:4 u32:4 i64:8 u64:8 f16:2 bf16:2 f32:4 f64:8 f8e4m3fn:1 "
            "f8e5m2:1 bool:1 complex64:8 complex128:16 byte:1 f32_i32:8 f64_i32:16 i16_i32:8 "
            "i32_i32:8 i64_i32:16 f32_i64:16 f64_i64:16 i64_i64:16 ");
  for (const rf_dtype dtype : {-1, 0, 27}) {
    EXPECT_TRUE(rf_dtype_name(dtype) == nullptr && rf_dtype_size(dtype) == 0) << dtype;
  }
}

TEST(Names, Ops) {
  std::string names;
  for (rf_op op = 1; op <= 17; ++op) names += std::string(rf_op_name(op)) + " ";
  EXPECT_EQ(names,
            "sum prod min max avg minnum maxnum premul_sum band bor bxor land lor lxor "
            "minloc maxloc user ");
  for (const rf_op op : {-1, 0, 18}) EXPECT_TRUE(rf_op_name(op) == nullptr) << op;
}

// Both ways to make a world of one give this status.
void expect_creation(const rf_comm_options* options, rf_status expected, Phrases phrases = {},
                     Where where = Where::current()) {
  const rf_unique_id id = make_id();
  for (const bool from_env : {false, true}) {
    rf_comm* comm = nullptr;
    const rf_status status = from_env ? rf_comm_create_from_env(options, &comm)
                                      : rf_comm_create(&id, 0, 1, options, &comm);
    const Comm owner(comm);
    if (expected == RF_OK) {
      if (expect_ok(status, where)) expect_usable(comm, where);
    } else {
      expect_error(status, expected, phrases, where);
    }
    EXPECT_EQ(rf_comm_size(comm), expected == RF_OK ? 1 : -1);
  }
}

TEST(CommOptions, UnknownValuesListTheValidOnes) {
  rf_comm_options options = with_settings("ring_of_fire", nullptr);
  expect_creation(&options, RF_ERROR_INVALID_ARGUMENT,
                  {"algorithm", "ring_of_fire", "auto", "one_shot", "two_shot"});
  options = with_settings(nullptr, "ll64");
  expect_creation(&options, RF_ERROR_INVALID_ARGUMENT,
                  {"protocol", "ll64", "auto", "ll", "ll128", "simple"});
}

TEST(CommOptions, TimeoutIsPositiveOrAbsent) {
  using Limits = std::numeric_limits<double>;
  for (const double timeout : {-2.0, Limits::quiet_NaN()}) {
    const rf_comm_options options = with_timeout(timeout);
    expect_creation(&options, RF_ERROR_INVALID_ARGUMENT, {"timeout_seconds"});
  }
  for (const double timeout : {0.0, 0.5, RF_NO_TIMEOUT, Limits::max()}) {
    const rf_comm_options options = with_timeout(timeout);
    expect_creation(&options, RF_OK);
  }
}

TEST(CommOptions, StructSize) {
  expect_creation(nullptr, RF_OK);
  std::array<rf_comm_options, 2> options{};
  for (const size_t struct_size : {size_t{0}, sizeof options[0], sizeof options}) {
    options[0].struct_size = struct_size;
    expect_creation(options.data(), RF_OK);
  }
  options[1].timeout_seconds = 1;
  expect_creation(options.data(), RF_ERROR_INVALID_ARGUMENT, {"options"});
  options[0].struct_size = 1;
  expect_creation(options.data(), RF_ERROR_INVALID_ARGUMENT, {"struct_size"});
  // Zero is good only for a struct that sets nothing, and what follows the struct is not read.
  options[0].struct_size = 0;
  expect_creation(options.data(), RF_OK);
  options[0].protocol = "ll";
  expect_creation(options.data(), RF_ERROR_INVALID_ARGUMENT, {"struct_size"});
}

TEST(UniqueId, StructSize) {
  rf_unique_id id{};
  std::array<rf_unique_id_options, 2> options{};
  for (const size_t struct_size : {size_t{0}, sizeof options[0], sizeof options}) {
    options[0].struct_size = struct_size;
    expect_ok(rf_get_unique_id(options.data(), &id));
  }
  const rf_unique_id before = id;
  options[1].struct_size = 1;
  expect_error(rf_get_unique_id(options.data(), &id), RF_ERROR_INVALID_ARGUMENT, {"options"});
  EXPECT_EQ(std::memcmp(&id, &before, sizeof id), 0);
}

TEST(UniqueId, IsNewEachTime) {
  const rf_unique_id first = make_id();
  const rf_unique_id second = make_id();
  EXPECT_NE(std::memcmp(&first, &second, sizeof first), 0);
}

void expect_variable_refused(const char* name, const char* value, Phrases phrases,
                             Where where = Where::current()) {
  const ScopedVariable variable(name, value);
  expect_creation(nullptr, RF_ERROR_INVALID_ARGUMENT, {name, value}, where);
  expect_creation(nullptr, RF_ERROR_INVALID_ARGUMENT, phrases, where);
}

TEST(Environment, UnknownValuesListTheValidOnes) {
  expect_variable_refused("RANKFOLD_ALGORITHM", "fastest", {"auto", "one_shot", "two_shot"});
  expect_variable_refused("RANKFOLD_PROTOCOL", "ll64", {"auto", "ll", "ll128", "simple"});
  expect_variable_refused("RANKFOLD_TRANSPORT", "pigeon", {"shm"});
  for (const char* timeout : {"soon", "5 minutes", "-3", "nan"}) {
    expect_variable_refused("RANKFOLD_TIMEOUT", timeout, {"seconds"});
  }
}

TEST(Environment, SetsWhatTheOptionsLeaveOpen) {
  const ScopedVariable algorithm("RANKFOLD_ALGORITHM", "two_shot");
  const ScopedVariable protocol("RANKFOLD_PROTOCOL", "ll128");
  const ScopedVariable transport("RANKFOLD_TRANSPORT", "shm");
  // Ranks must agree on these, which shows what each of them took.
  run_unconnected_ranks(2, [](Rank& self) {
    if (expect_ok(self.connect(self.rank == 0 ? with_settings("two_shot", "ll128")
                                              : with_settings(nullptr, nullptr)))) {
      expect_usable(self.comm);
    }
  });
  run_unconnected_ranks(2, [](Rank& self) {
    expect_error(self.connect(with_settings(nullptr, self.rank == 0 ? "simple" : nullptr)),
                 RF_ERROR_MISMATCH, {"simple", "ll128"});
  });
}

TEST(Environment, SetsTheDefaultTimeout) {
  const ScopedVariable timeout("RANKFOLD_TIMEOUT", "0.1");
  const rf_unique_id id = make_id();
  rf_comm* comm = nullptr;
  expect_error(rf_comm_create(&id, 0, 2, nullptr, &comm), RF_ERROR_TIMEOUT, {"rank 1"});
}

TEST(Environment, ForeignLauncherIsNotMistakenForAWorldOfOne) {
  for (const char* name :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const ScopedVariable several(name, "4");
    rf_comm* comm = nullptr;
    expect_error(rf_comm_create_from_env(nullptr, &comm), RF_ERROR_UNSUPPORTED, {name});
    const ScopedVariable one(name, "1");
    expect_creation(nullptr, RF_OK);
  }
}

}  // namespace
}  // namespace rf::test
