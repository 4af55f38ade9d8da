// Hosts as network namespaces, joined by a bridge. The namespaces have no names, so they end with
// the last process that holds them, and the machine's own network is never touched.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "api/support/ranks.hpp"

namespace rf::test {

enum Family : uint8_t { kIpv4, kIpv6 };

class Cluster {
 public:
  static constexpr const char* kInterface = "eth0";
  // On the host of rank 0.
  static constexpr int kRendezvousPort = 29400;

  // Each host also has an address that leads nowhere, and is listed first. Throws if a step fails.
  Cluster(int hosts, Family family);

  // Moves the calling thread, and those that it starts later.
  void enter(int host) const { hosts_.at(host).enter(); }
  [[nodiscard]] std::string address(int host) const;
  // "10.77.0.1:" or "[fd77::1]:".
  [[nodiscard]] std::string address_before_port(int host) const;

  // Drops every packet between the two groups, without a word to the sender.
  void cut(const std::vector<int>& some, const std::vector<int>& others) const;
  void heal() const;
  // Has a host answer TCP with ICMP's "port unreachable", as firewalls do.
  void reject_at(int host) const;

 private:
  class Namespace {
   public:
    Namespace();
    Namespace(const Namespace&) = delete;
    Namespace& operator=(const Namespace&) = delete;
    ~Namespace();

    void enter() const;
    // By which another program can open it.
    [[nodiscard]] std::string path() const;
    void run(const std::string& command, const std::string& input) const;

   private:
    int descriptor_ = -1;
  };

  Family family_;
  Namespace bridge_;
  std::vector<Namespace> hosts_;
};

// Skips its tests, and says why, where no cluster can be made.
class OnHosts : public testing::Test {
 protected:
  void SetUp() override;
};

// A job on a cluster.
struct Site {
  static constexpr int kNobody = -1;

  std::vector<int> hosts;  // By rank.
  Family family = kIpv4;
  // The rank that makes a unique id and hands it round. Without one, ranks get a launcher's
  // variables.
  int id_maker = kNobody;
  const char* keepalive = "2";

  [[nodiscard]] std::vector<int> ranks_on(int host) const;
  [[nodiscard]] std::vector<int> ranks_off(int host) const;
};

// One process of such a job, already on its host.
struct Resident {
  const Site& site;
  const Cluster& cluster;
  const rf_unique_id& id;  // If the site has an id maker.
  int host;

  // rank and size need not be the harness's.
  rf_status create(int rank, int size, const rf_comm_options& options, rf_comm** out_comm,
                   const char* secret = "the job's secret") const;
};

using ResidentBody = std::function<void(Rank&, const Resident&)>;

void run_unconnected_on(const Site& site, const ResidentBody& body);
void run_on(const Site& site, const ResidentBody& body);

}  // namespace rf::test
