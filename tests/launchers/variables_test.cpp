// What a rank makes of the launchers' variables, and of the key file. Nothing here connects.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <fstream>
#include <sstream>

#include "base/error.hpp"
#include "bootstrap/launch_environment.hpp"
#include "bootstrap/secret.hpp"

namespace rf::bootstrap {
namespace {

using testing::HasSubstr;

const std::string kBatchScript = "SLURM_JOB_ID=4711 SLURM_PROCID=0 SLURM_NTASKS=8 ";
const std::string kSrun = kBatchScript +
                          "SLURM_STEP_ID=3 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 "
                          "SLURM_STEP_NUM_NODES=2 SLURM_STEP_NODELIST=a[01-02] ";
const std::string kMpirun =
    "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=4 PMIX_NAMESPACE=9 ";
const std::string kMpiexec = "PMI_RANK=3 PMI_SIZE=6 MPI_LOCALNRANKS=3 ";
const std::string kTorchrun =
    "TORCHELASTIC_RUN_ID=none RANK=5 WORLD_SIZE=8 LOCAL_WORLD_SIZE=4 MASTER_ADDR=head "
    "MASTER_PORT=29500 ";
const std::string kOwn = "RANKFOLD_RANK=0 RANKFOLD_WORLD_SIZE=3 RANKFOLD_JOB=job ";

// Replaces the whole environment. Of two values for one name, the later counts.
class Variables {
 public:
  explicit Variables(const std::string& assignments) : previous_(environ) {
    std::istringstream stream(assignments);
    for (std::string word; stream >> word;) words_.insert(words_.begin(), word);
    for (std::string& word : words_) pointers_.push_back(word.data());
    pointers_.push_back(nullptr);
    environ = pointers_.data();
  }
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;
  ~Variables() { environ = previous_; }

 private:
  char** previous_;
  std::vector<std::string> words_;
  std::vector<char*> pointers_;
};

LaunchEnvironment read_environment(const std::string& assignments) {
  const Variables variables(assignments);
  return read_launch_environment(find_launch().value(), {}, nullptr);
}

// Or the error.
std::string place_of(const std::string& assignments) try {
  const Variables variables(assignments);
  const std::optional<Launch> launch = find_launch();
  if (!launch) return "alone";
  return fmt::format("{} {}/{}", launch->launcher, launch->place.rank, launch->place.size);
} catch (const Error& error) {
  return error.what();
}

std::string venue_of(const std::string& assignments) try {
  const std::optional<Venue> venue = read_environment("RANKFOLD_SECRET=s " + assignments).venue;
  return venue ? venue->text() : "none";
} catch (const Error& error) {
  return error.what();
}

TEST(Launchers, TheInnermostCounts) {
  EXPECT_EQ(place_of(kSrun), "srun 1/2");
  EXPECT_EQ(place_of(kSrun + "PMI_RANK=1 PMI_SIZE=2 PMI_FD=9"), "srun 1/2");
  EXPECT_EQ(place_of(kSrun + kMpiexec), "mpiexec 3/6");
  EXPECT_EQ(place_of(kSrun + kMpirun), "mpirun 2/4");
  EXPECT_EQ(place_of(kSrun + kMpirun + kTorchrun), "torchrun 5/8");
  EXPECT_EQ(place_of(kSrun + kMpirun + kTorchrun + kOwn), "rankfold run 0/3");
}

TEST(Launchers, BareTorchVariablesCountOnlyIfTheyAddRanks) {
  EXPECT_EQ(place_of("RANK=1 WORLD_SIZE=2"), "torchrun 1/2");
  EXPECT_EQ(place_of(kMpirun + "RANK=0 WORLD_SIZE=1"), "mpirun 2/4");
  EXPECT_EQ(place_of(kSrun + "RANK=1 WORLD_SIZE=2"), "srun 1/2");
  EXPECT_EQ(place_of(kSrun + "WORLD_SIZE=16"), "srun 1/2");
  EXPECT_EQ(place_of(kSrun + "RANK=9 WORLD_SIZE=16"), "torchrun 9/16");
}

TEST(Launchers, WhatIsNoStepIsAWorldOfOne) {
  EXPECT_EQ(place_of(""), "alone");
  EXPECT_EQ(place_of(kBatchScript), "alone");
  EXPECT_EQ(place_of(kBatchScript + "SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=1"), "alone");
}

TEST(Launchers, BadOrPartialVariablesAreNamed) {
  EXPECT_THAT(place_of(kTorchrun + "RANK=8"), HasSubstr("RANK is \"8\"; valid values: 0 to 7"));
  EXPECT_THAT(place_of(kMpirun + "OMPI_COMM_WORLD_SIZE=2000"), HasSubstr("1 to 1024"));
  EXPECT_THAT(place_of(kTorchrun + "MASTER_PORT=http"), HasSubstr("MASTER_PORT is \"http\""));
  EXPECT_THAT(place_of("RANKFOLD_RANK=0"), HasSubstr("RANKFOLD_WORLD_SIZE is not set"));
  EXPECT_THAT(place_of(kOwn + "RANKFOLD_JOB="), HasSubstr("neither RANKFOLD_RENDEZVOUS"));
  EXPECT_THAT(place_of("PMI_PORT=a:1 PMI_ID=1"), HasSubstr("PMI_ID=1 shows a launcher"));
}

TEST(Launchers, OneHostHasNoVenueAndNeedsNoSecret) {
  for (const std::string& job :
       {kMpirun, kSrun + "SLURM_STEP_NUM_NODES=1", kTorchrun + "LOCAL_WORLD_SIZE=8"}) {
    EXPECT_FALSE(read_environment(job + " RANKFOLD_RENDEZVOUS=head:1").venue) << job;
  }
  EXPECT_FALSE(read_environment("RANK=0 WORLD_SIZE=2 MASTER_ADDR=localhost").venue);
}

TEST(Launchers, JobsAndRestartsOnOneHostHaveDifferentKeys) {
  const auto key = [](const std::string& job) { return read_environment(job).key.sign("test"); };
  const std::string torchrun = kTorchrun + "LOCAL_WORLD_SIZE=8 TORCHELASTIC_ERROR_FILE=/a/0/5/e ";
  EXPECT_EQ(key(torchrun), key(torchrun + "RANK=6 TORCHELASTIC_ERROR_FILE=/a/0/6/e"));
  for (const char* other :
       {"TORCHELASTIC_RESTART_COUNT=1", "TORCHELASTIC_RUN_ID=b", "MASTER_PORT=1",
        "TORCHELASTIC_ERROR_FILE=/b/0/5/e", "RANKFOLD_SECRET=s"}) {
    EXPECT_NE(key(torchrun), key(torchrun + other)) << other;
  }
  const std::string srun = kSrun + "SLURM_STEP_NUM_NODES=1 ";
  for (const char* other : {"SLURM_JOB_ID=1", "SLURM_STEP_ID=4", "SLURM_RESTART_COUNT=1"}) {
    EXPECT_NE(key(srun), key(srun + other)) << other;
  }
  EXPECT_NE(key(kMpirun), key(kMpirun + "PMIX_SERVER_URI2=other"));
}

TEST(Launchers, TorchrunMeetsBesideItsStore) {
  EXPECT_EQ(venue_of(kTorchrun), "head:29501");
  EXPECT_EQ(venue_of(kTorchrun + "MASTER_ADDR=[fd00::1] MASTER_PORT=65535"), "[fd00::1]:65534");
  EXPECT_EQ(venue_of(kTorchrun + "RANKFOLD_RENDEZVOUS=other:7"), "other:7");
  EXPECT_THAT(venue_of(kTorchrun + "MASTER_ADDR="), HasSubstr("set RANKFOLD_RENDEZVOUS"));
}

TEST(Launchers, SrunMeetsAtTheFirstNode) {
  const auto host = [](const char* list) {
    const std::string venue = venue_of(kSrun + "SLURM_STEP_NODELIST=" + list);
    return venue.substr(0, venue.find(':'));
  };
  EXPECT_EQ(host("a[01-03,7],b"), "a01");
  EXPECT_EQ(host("b,a[01-03]"), "b");
  EXPECT_EQ(host("gpu-[7,9-12]"), "gpu-7");
  EXPECT_EQ(host("rack[2-3]-n[08-16].lab,c"), "rack2-n08.lab");
  for (const char* bad : {"a[", "a[01", "a[]", "a[x]", "a]", ",a"}) {
    EXPECT_THAT(host(bad), HasSubstr("no list of nodes")) << bad;
  }
  EXPECT_THAT(venue_of(kSrun), testing::MatchesRegex("a01:2[0-8][0-9]{3}"));
  EXPECT_NE(venue_of(kSrun), venue_of(kSrun + "SLURM_STEP_ID=4"));
  EXPECT_NE(venue_of(kSrun), venue_of(kSrun + "SLURM_JOB_ID=4712"));
}

class KeyFile : public testing::Test {
 protected:
  void TearDown() override { std::remove(path_.c_str()); }

  [[nodiscard]] std::string secret(const std::string& assignments = "") const try {
    const Variables variables("RANKFOLD_KEY_FILE=" + path_ + " " + assignments);
    return require_secret();
  } catch (const Error& error) {
    return error.what();
  }

  [[nodiscard]] std::string secret_in(const std::string& text, mode_t mode = 0600) const {
    std::ofstream(path_) << text;
    chmod(path_.c_str(), mode);
    return secret();
  }

  const std::string path_ = testing::TempDir() + "rankfold_key_" + std::to_string(getpid());
};

TEST_F(KeyFile, LineEndsDoNotCountAndTheVariableComesFirst) {
  for (const char* text : {"key", "key\n", "key\r\n"}) EXPECT_EQ(secret_in(text), "key");
  EXPECT_EQ(secret("RANKFOLD_SECRET=other"), "other");
}

TEST_F(KeyFile, AnUnfitOneIsRefused) {
  EXPECT_THAT(secret(), HasSubstr("| base64 > " + path_));
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  EXPECT_THAT(secret(), HasSubstr("not a regular file"));
  std::remove(path_.c_str());
  for (const mode_t mode : {0640, 0604, 0620}) {
    EXPECT_THAT(secret_in("key", mode), HasSubstr("chmod 600 " + path_));
  }
  for (const char* text : {"", "\r\n"}) EXPECT_THAT(secret_in(text), HasSubstr("is empty"));
  EXPECT_THAT(secret_in(std::string(5000, 'k')), HasSubstr("longer than"));
}

TEST_F(KeyFile, HasAPlaceInTheConfigFolder) {
  const auto path = [](const char* assignments) {
    const Variables variables(assignments);
    return key_file_path();
  };
  EXPECT_EQ(path("HOME=/h"), "/h/.config/rankfold/key");
  EXPECT_EQ(path("HOME=/h XDG_CONFIG_HOME=/c"), "/c/rankfold/key");
  EXPECT_THAT(secret("RANKFOLD_KEY_FILE="), HasSubstr("HOME is not set"));
}

}  // namespace
}  // namespace rf::bootstrap
