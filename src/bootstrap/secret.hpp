// The secret that a user gives a job: RANKFOLD_SECRET, or else a private key file.
#pragma once

#include <string>

namespace rf::bootstrap {

inline constexpr const char* kSecretVariable = "RANKFOLD_SECRET";

// Empty if it is not set. Here and in the file, line ends at the end do not count.
[[nodiscard]] std::string read_secret_variable();

// RANKFOLD_KEY_FILE, or else its place in the user's config folder. Empty if there is no home.
[[nodiscard]] std::string key_file_path();

// For a job that spans hosts. Never empty: throws an error that says how to make one.
[[nodiscard]] std::string require_secret();

}  // namespace rf::bootstrap
