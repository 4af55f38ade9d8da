# The only code that links to UCX. librankfold.so loads it on demand, from its own folder.
option(RANKFOLD_UCX "Build the UCX module if UCX is found" ON)

# ThreadSanitizer cannot see how UCX's thread and its callers take turns.
if(RANKFOLD_UCX AND NOT RANKFOLD_SANITIZE MATCHES thread)
  pkg_check_modules(ucx QUIET IMPORTED_TARGET ucx>=1.13)
endif()
if(NOT TARGET PkgConfig::ucx)
  message(STATUS "Not building the UCX module")
  return()
endif()

add_library(rankfold_ucx MODULE context.cpp mailroom.cpp ucp_worker.cpp visit.cpp)
target_include_directories(rankfold_ucx PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(rankfold_ucx PRIVATE PkgConfig::ucx Threads::Threads)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(rankfold_ucx PRIVATE LINKER:--version-script=${exports})
# UCX is often installed outside the loader's path.
set_target_properties(rankfold_ucx PROPERTIES LINK_DEPENDS ${exports} INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(rankfold_transport rankfold_ucx)
