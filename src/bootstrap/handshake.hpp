// The three packets by which a guest gets the shared memory from the host, rank 0:
//
//     host -> guest   a challenge
//     guest -> host   a Hello and a challenge of its own, signed with the host's challenge
//     host -> guest   a Verdict, signed with the guest's challenge; and the memory, if admitted
//
// Each side thus proves that it holds the job's key, which never travels.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "bootstrap/job_key.hpp"

namespace rf::bootstrap {

inline constexpr std::string_view kGatePurpose = "gate";

// Who meets: the ranks of a job, or before that its launchers, one on each host.
enum class Role : uint8_t { kRank, kLauncher };

// The settings that all ranks must share.
struct Terms {
  struct Summary {
    uint64_t checksum;
    std::array<char, 120> text;  // For messages. Padded with zero bytes, if there is room.
  };

  uint16_t protocol;
  uint16_t transport;
  uint16_t relaxed;
  uint16_t has_label;
  Summary algorithm;
  Summary tuning;
};

struct Hello {
  static constexpr std::string_view kRole = "guest";

  uint32_t version;
  int32_t rank;
  int32_t size;
  uint32_t reserved = 0;
  Terms terms{};
};

struct Verdict {
  static constexpr std::string_view kRole = "host";

  rf_status status;
  int32_t blamed_rank;  // Or -1.
  uint64_t memory_id;
  std::array<char, 496> message;  // Ends with a zero byte, if the host is honest.
};

template <typename Body>
struct Signed {
  static_assert(std::has_unique_object_representations_v<Body>, "padding would go unsigned");

  Body body;
  Digest challenge;
  Digest signature;

  void sign(const JobKey& key, const Digest& peer_challenge) {
    const Transcript text{body, challenge, peer_challenge};
    signature = key.sign(Body::kRole, std::as_bytes(std::span(&text, 1)));
  }

  [[nodiscard]] bool is_genuine(const JobKey& key, const Digest& own_challenge) const {
    const Transcript text{body, challenge, own_challenge};
    return key.verify(signature, Body::kRole, std::as_bytes(std::span(&text, 1)));
  }

 private:
  struct Transcript {
    Body body;
    Digest signer_challenge;
    Digest verifier_challenge;
  };
};

}  // namespace rf::bootstrap
