#include "bootstrap/secret.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <cerrno>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "os/descriptor.hpp"

namespace rf::bootstrap {
namespace {

constexpr size_t kLongestKey = 4096;

std::string without_line_ends(std::string_view text) {
  return std::string(text.substr(0, text.find_last_not_of("\r\n") + 1));
}

std::string quote_for_shell(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '/' || letter == '.' || letter == '_' ||
           letter == '-';
  };
  if (std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string command_to_make(const std::string& path) {
  const size_t slash = path.rfind('/');
  const std::string folder = slash == std::string::npos ? "." : path.substr(0, slash + 1);
  return fmt::format("(umask 077 && mkdir -p {} && head -c 32 /dev/urandom | base64 > {})",
                     quote_for_shell(folder), quote_for_shell(path));
}

std::string read_key_file(const std::string& path) {
  // Opening a named pipe must not wait.
  const os::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const int error = errno;
  if (!file && error == ENOENT) {
    throw_invalid(
        "a job that spans hosts needs a secret, the same on each: set {}, or make a key file and "
        "copy it to the hosts that do not share it, with: {}",
        kSecretVariable, command_to_make(path));
  }
  if (!file) throw_system("open the key file " + path, error);
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw_invalid("the key file {} is not a regular file", path);
  }
  if (status.st_uid != geteuid() && status.st_uid != 0) {
    throw_invalid("the key file {} belongs to another user (uid {})", path, status.st_uid);
  }
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    throw_invalid("the key file {} is open to other users (mode {:o}); close it with: chmod 600 {}",
                  path, status.st_mode & ACCESSPERMS, quote_for_shell(path));
  }
  std::string text(kLongestKey + 1, '\0');
  const ssize_t bytes = read(file.get(), text.data(), text.size());
  if (const int cause = errno; bytes < 0) throw_system("read the key file " + path, cause);
  text.resize(static_cast<size_t>(bytes));
  if (text.size() > kLongestKey) {
    throw_invalid("the key file {} is longer than {} bytes", path, kLongestKey);
  }
  text = without_line_ends(text);
  if (text.empty()) {
    throw_invalid("the key file {} is empty; fill it with: {}", path, command_to_make(path));
  }
  return text;
}

}  // namespace

std::string read_secret_variable() { return without_line_ends(environment_value(kSecretVariable)); }

std::string key_file_path() {
  const std::string_view given = environment_value("RANKFOLD_KEY_FILE");
  if (!given.empty()) return std::string(given);
  const std::string_view config = environment_value("XDG_CONFIG_HOME");
  if (config.starts_with('/')) return fmt::format("{}/rankfold/key", config);
  const std::string_view home = environment_value("HOME");
  return home.empty() ? "" : fmt::format("{}/.config/rankfold/key", home);
}

std::string require_secret() {
  if (std::string secret = read_secret_variable(); !secret.empty()) return secret;
  const std::string path = key_file_path();
  if (path.empty()) {
    throw_invalid(
        "a job that spans hosts needs a secret, the same on each: set {}, or since HOME is not "
        "set, RANKFOLD_KEY_FILE to a file made with: {}",
        kSecretVariable, command_to_make("rankfold.key"));
  }
  return read_key_file(path);
}

}  // namespace rf::bootstrap
