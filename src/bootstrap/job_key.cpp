#include "bootstrap/job_key.hpp"

#include <fmt/format.h>
#include <sodium.h>
#include <sys/random.h>

#include <cerrno>

#include "base/error.hpp"

// BLAKE2b works without sodium_init, which can abort the process and takes a lock that a fork
// could copy.
namespace rf::bootstrap {
namespace {

const unsigned char* as_unsigned(const void* data) {
  return static_cast<const unsigned char*>(data);
}

unsigned char* as_unsigned(Digest& digest) {
  return reinterpret_cast<unsigned char*>(digest.data());
}

}  // namespace

void fill_random(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t filled = getrandom(bytes.data(), bytes.size(), 0);
    if (filled < 0 && errno != EINTR) throw_system("get random bytes", errno);
    if (filled > 0) bytes = bytes.subspan(static_cast<size_t>(filled));
  }
}

uint64_t random_word() {
  uint64_t word = 0;
  fill_random(std::as_writable_bytes(std::span(&word, 1)));
  return word;
}

std::string to_hex(std::span<const std::byte> bytes) {
  return fmt::format("{:02x}", fmt::join(std::span(as_unsigned(bytes.data()), bytes.size()), ""));
}

JobKey::JobKey(std::span<const std::byte> secret) {
  crypto_generichash(as_unsigned(key_), key_.size(), as_unsigned(secret.data()), secret.size(),
                     nullptr, 0);
}

Digest JobKey::sign(std::string_view purpose, std::span<const std::byte> data) const {
  const std::string prefix = fmt::format("{}:{}", purpose.size(), purpose);
  crypto_generichash_state state;
  Digest signature;
  crypto_generichash_init(&state, as_unsigned(key_.data()), key_.size(), signature.size());
  crypto_generichash_update(&state, as_unsigned(prefix.data()), prefix.size());
  crypto_generichash_update(&state, as_unsigned(data.data()), data.size());
  crypto_generichash_final(&state, as_unsigned(signature), signature.size());
  return signature;
}

bool JobKey::verify(const Digest& signature, std::string_view purpose,
                    std::span<const std::byte> data) const {
  const Digest expected = sign(purpose, data);
  return sodium_memcmp(signature.data(), expected.data(), expected.size()) == 0;
}

JobKey JobKey::derive(std::string_view purpose) const {
  return JobKey(sign("key", std::as_bytes(std::span(purpose))));
}

std::string JobKey::socket_name(std::string_view purpose) const {
  const Digest digest = sign("socket", std::as_bytes(std::span(purpose)));
  return "rankfold-" + to_hex(std::span(digest).first(16));
}

}  // namespace rf::bootstrap
