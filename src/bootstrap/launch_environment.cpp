#include "bootstrap/launch_environment.hpp"

#include <sodium.h>

#include "base/error.hpp"
#include "bootstrap/rendezvous.hpp"
#include "bootstrap/secret.hpp"

namespace rf::bootstrap {
namespace {

// Each of such a launcher's ranks would otherwise compute alone, and get wrong sums in silence.
void refuse_unknown_launchers() {
  const auto refuse = [](const char* variable) {
    throw Error(RF_ERROR_UNSUPPORTED,
                fmt::format("{}={} shows a launcher that does not give both a rank and a size; set "
                            "RANKFOLD_RANK, RANKFOLD_WORLD_SIZE and {}, or hand round a unique id",
                            variable, environment_value(variable), kRendezvousVariable));
  };
  const auto exceeds = [](const char* variable, int limit) {
    return parse_integer(environment_value(variable)).value_or(limit) > limit;
  };
  for (const char* size : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MPI_LOCALNRANKS", "WORLD_SIZE",
                           "SLURM_STEP_NUM_TASKS"}) {
    if (exceeds(size, 1)) refuse(size);
  }
  for (const char* rank : {"PMIX_RANK", "PMI_RANK", "PMI_ID"}) {
    if (exceeds(rank, 0)) refuse(rank);
  }
}

std::string to_text(const Invitation& invitation) {
  WireWriter writer;
  invitation.write(writer);
  return to_hex(writer.bytes());
}

Invitation to_invitation(std::string_view text) {
  Bytes bytes(text.size() / 2);
  WireReader::check(sodium_hex2bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(),
                                   text.data(), text.size(), nullptr, nullptr, nullptr) == 0);
  WireReader reader(bytes);
  Invitation invitation = Invitation::read(reader);
  WireReader::check(invitation.venue.is_standing());
  return invitation;
}

// One invitation serves all creations of the process, since its rendezvous takes them in turn.
// Empty if the launcher cannot carry it.
std::optional<Invitation> share_invitation(const Launch& launch, const Settings& settings,
                                           const BeforeWaiting& before_waiting) {
  struct Delivery {
    Courier courier;
    std::string text;
    bool is_done = false;
  };
  static auto& delivery = *new Delivery();
  if (!delivery.courier && launch.find_courier) delivery.courier = launch.find_courier();
  if (!delivery.courier) return std::nullopt;
  if (!delivery.is_done) {
    if (launch.place.rank == 0 && delivery.text.empty()) {
      delivery.text = to_text(invite(address_to_listen_at(settings)));
    }
    delivery.text = delivery.courier(delivery.text, before_waiting);
    delivery.is_done = true;
  }
  return to_invitation(delivery.text);
}

}  // namespace

// Variables pass from an outer launcher to the inner one's ranks. This is the order in which they
// are put inside each other.
std::optional<Launch> find_launch() {
  for (const auto find : {find_rankfold_run, find_torchrun}) {
    if (std::optional<Launch> launch = find()) return launch;
  }
  std::optional<Launch> launch;
  for (const auto find : {find_open_mpi, find_hydra, find_srun}) {
    if (!launch) launch = find();
  }
  // Scripts copy these from a launcher, and containers come with them. Only if they count more
  // ranks are they the work of one further in.
  if (!launch || parse_integer(environment_value("WORLD_SIZE")) > launch->place.size) {
    if (std::optional<Launch> inner = find_torch_variables()) return inner;
  }
  if (!launch) refuse_unknown_launchers();
  return launch;
}

LaunchEnvironment read_launch_environment(const Launch& launch, const Settings& settings,
                                          const BeforeWaiting& before_waiting) {
  if (launch.is_on_one_host || launch.place.size == 1) {
    return {make_job_key(read_secret_variable(), launch.launcher, launch.identity)};
  }
  std::optional<Venue> venue = launch.venue;
  if (is_set(kRendezvousVariable)) {
    venue = parse_venue(environment_value(kRendezvousVariable), kRendezvousVariable);
  } else if (const auto invitation = share_invitation(launch, settings, before_waiting)) {
    return {JobKey(invitation->secret), invitation->venue};
  } else if (venue) {
    venue->advice =
        fmt::format("set {}=HOST:PORT on all hosts to use another", kRendezvousVariable);
  } else {
    throw_invalid(
        "this job of {} may span hosts, but nothing tells where rank 0 is: set {}=HOST:PORT on all "
        "hosts, with rank 0's host and a free port",
        launch.launcher, kRendezvousVariable);
  }
  return {make_job_key(require_secret(), launch.launcher, launch.identity), venue};
}

os::Address address_to_listen_at(const Settings& settings) {
  if (settings.network_interface.empty()) return {};
  return os::find_interface(settings.network_interface,
                            "options.network_interface or RANKFOLD_INTERFACE");
}

// Without a secret, only local sockets keep other users out. Their jobs must not take its names.
JobKey make_job_key(std::string_view secret, std::string_view launcher, std::string_view identity) {
  const JobKey key(std::as_bytes(std::span(secret)));
  return key.derive(
      fmt::format("ranks of {} {} {}", launcher, secret.empty() ? geteuid() : 0, identity));
}

}  // namespace rf::bootstrap
