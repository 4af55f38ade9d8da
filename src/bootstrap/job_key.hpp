// The secret that admits a rank to one communicator, and all that is derived from it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace rf::bootstrap {

using Digest = std::array<std::byte, 32>;

void fill_random(std::span<std::byte> bytes);
[[nodiscard]] uint64_t random_word();

[[nodiscard]] std::string to_hex(std::span<const std::byte> bytes);

class JobKey {
 public:
  // From a secret of any length.
  explicit JobKey(std::span<const std::byte> secret);

  // A keyed hash. Different purposes give unrelated results, and none reveals the key.
  [[nodiscard]] Digest sign(std::string_view purpose, std::span<const std::byte> data = {}) const;

  // Compares in constant time.
  [[nodiscard]] bool verify(const Digest& signature, std::string_view purpose,
                            std::span<const std::byte> data) const;

  [[nodiscard]] JobKey derive(std::string_view purpose) const;

  // A name that only holders of the key can predict.
  [[nodiscard]] std::string socket_name(std::string_view purpose) const;

 private:
  Digest key_{};
};

}  // namespace rf::bootstrap
