# Reading these is a quarter of the time that a file takes. The lint preset does without.
file(CONFIGURE OUTPUT layer_header.cpp CONTENT "")
add_library(layer_header OBJECT ${CMAKE_CURRENT_BINARY_DIR}/layer_header.cpp)
target_link_libraries(layer_header PRIVATE fmt::fmt)
target_precompile_headers(layer_header PRIVATE <algorithm> <array> <atomic> <chrono> <functional>
                          <memory> <mutex> <optional> <span> <string> <vector> <fmt/format.h>)

add_subdirectory(base)
add_subdirectory(os)
add_subdirectory(device)
add_subdirectory(cuda)
add_subdirectory(kernels)
add_subdirectory(ops)
add_subdirectory(schedule)
add_subdirectory(algorithms)
add_subdirectory(bootstrap)

# A small call passes through all of these. Merging loads of fields that have just been stored makes
# it wait until every earlier store has reached the cache, including those to other cores' lines.
add_compile_options(-fno-tree-slp-vectorize)
add_subdirectory(transport)
add_subdirectory(engine)
add_subdirectory(network)
add_subdirectory(async)
add_subdirectory(observe)
add_subdirectory(comm)
add_subdirectory(sharded)
add_subdirectory(capi)
