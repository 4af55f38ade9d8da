// An rf_store in a temporary folder, which threads, forked processes and hosts all reach.
#pragma once

#include <rankfold/rankfold.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace rf::test {

class FileStore {
 public:
  FileStore() {
    std::string name = std::filesystem::temp_directory_path() / "rankfold-store-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
    folder_ = name;
    std::filesystem::create_directories(folder_ / "rankfold" / "card");
  }
  FileStore(const FileStore&) = delete;
  FileStore& operator=(const FileStore&) = delete;
  ~FileStore() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  rf_status create(int rank, int size, const rf_comm_options& options, rf_comm** out_comm) {
    const rf_store store{sizeof store, this, set, get};
    return rf_comm_create_from_store(&store, rank, size, &options, out_comm);
  }

 private:
  static int set(void* self, const char* key, const void* value, size_t bytes) {
    const std::string path = static_cast<FileStore*>(self)->folder_ / key;
    std::ofstream(path + ".new")
        .write(static_cast<const char*>(value), static_cast<std::streamsize>(bytes));
    return std::rename((path + ".new").c_str(), path.c_str());
  }

  static int get(void* self, const char* key, void* value, size_t capacity, size_t* out_bytes) {
    std::ifstream file(static_cast<FileStore*>(self)->folder_ / key);
    file.read(static_cast<char*>(value), static_cast<std::streamsize>(capacity));
    *out_bytes = static_cast<size_t>(file.gcount());
    return 0;
  }

  std::filesystem::path folder_;
};

}  // namespace rf::test
