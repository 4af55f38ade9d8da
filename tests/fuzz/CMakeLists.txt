# The libFuzzer targets. They need clang, so they are a project of their own, which `make fuzz`
# builds from only the sources that they reach.
cmake_minimum_required(VERSION 3.25)
project(rankfold_fuzz LANGUAGES CXX)

set(FUZZ_SECONDS 60 CACHE STRING "How long each target runs")
set(FUZZ_SEED 0 CACHE STRING "For libFuzzer's choices; 0 picks one")

find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
include_directories(${root}/include ${root}/src ${root}/tests)
link_libraries(fmt::fmt PkgConfig::sodium)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-O1 -gline-tables-only -fno-sanitize-recover=all
                    -fsanitize=fuzzer-no-link,address,undefined)
add_link_options(-fsanitize=fuzzer,address,undefined)

set(sources base/error.cpp base/machine.cpp base/settings.cpp base/wire.cpp
            bootstrap/dial.cpp bootstrap/doorman.cpp bootstrap/job_key.cpp bootstrap/roster.cpp
            network/report.cpp
            os/address.cpp os/descriptor.cpp os/fork.cpp os/identity.cpp os/reactor.cpp
            os/tcp_socket.cpp os/thread.cpp
            transport/stream/inbox.cpp transport/stream/outbox.cpp)
list(TRANSFORM sources PREPEND ${root}/src/)
add_library(fuzzed STATIC entry.cpp ${sources})
target_precompile_headers(fuzzed PRIVATE <algorithm> <chrono> <functional> <map> <mutex> <thread>
                          <variant> <fmt/format.h> ${root}/src/base/wire.hpp)

# The readers of StableHLO and .npy files. tests/hlo mutates programs and also runs them.
file(GLOB readers ${root}/frontends/hlo/data/*.cpp ${root}/frontends/hlo/syntax/*.cpp
                  ${root}/frontends/hlo/lowering/*.cpp)
add_library(fuzzed_readers STATIC ${readers})
set_target_properties(fuzzed_readers PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(fuzzed_readers PRIVATE -O0)
target_include_directories(fuzzed_readers PUBLIC ${root}/frontends/hlo)
target_compile_definitions(fuzzed_readers INTERFACE RANKFOLD_HLO_CASES="${root}/tests/hlo/cases")

enable_testing()
foreach(name IN ITEMS frames handshake hlo inbox notice npy remark)
  add_executable(${name} ${name}_fuzzer.cpp)
  target_link_libraries(${name} PRIVATE fuzzed fuzzed_readers)
  target_precompile_headers(${name} REUSE_FROM fuzzed)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/corpus/${name})
  add_test(NAME ${name}
           COMMAND ${name} -max_total_time=${FUZZ_SECONDS} -seed=${FUZZ_SEED} -timeout=60
                   -malloc_limit_mb=64 -artifact_prefix=${PROJECT_BINARY_DIR}/${name}-
                   corpus/${name})
  math(EXPR limit "${FUZZ_SECONDS} + 300")
  set_tests_properties(${name} PROPERTIES TIMEOUT ${limit})
endforeach()
