// What a launcher tells the processes that it starts. Each launcher has a file that reads it, and a
// place in find_launch.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>

#include "base/settings.hpp"
#include "bootstrap/venue.hpp"

namespace rf::bootstrap {

// Runs before each wait, and either throws or says how long that wait may be.
using BeforeWaiting = std::function<Duration()>;

// Takes rank 0's text to all ranks, by the launcher's own means. The other ranks pass none. It is
// used until it has succeeded once in the process.
using Courier = std::function<std::string(const std::string& text, const BeforeWaiting&)>;

struct Place {
  int rank;
  int size;
};

struct Launch {
  const char* launcher;
  Place place;
  bool is_on_one_host = false;
  // The same on all ranks, and different in any job that they could run into.
  std::string identity{};
  // For a job that spans hosts. Each is empty if the launcher offers none.
  std::optional<Venue> venue{};
  std::function<Courier()> find_courier{};
};

// Each is empty unless that launcher's variables are set, and throws if they make no sense.
[[nodiscard]] std::optional<Launch> find_rankfold_run();
[[nodiscard]] std::optional<Launch> find_torchrun();
[[nodiscard]] std::optional<Launch> find_open_mpi();
[[nodiscard]] std::optional<Launch> find_hydra();
[[nodiscard]] std::optional<Launch> find_srun();
// torchrun's RANK and WORLD_SIZE, whoever has set them.
[[nodiscard]] std::optional<Launch> find_torch_variables();

inline constexpr const char* kRendezvousVariable = "RANKFOLD_RENDEZVOUS";

[[nodiscard]] bool is_set(const char* variable);
// Empty unless both are set.
[[nodiscard]] std::optional<Place> read_place(const char* rank_variable, const char* size_variable);
[[nodiscard]] std::string join_values(std::initializer_list<const char*> variables);

}  // namespace rf::bootstrap
