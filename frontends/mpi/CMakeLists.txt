# One source, built against the first Open MPI and the first MPICH that are found.
option(RANKFOLD_WITH_MPI "Build the libraries that take over an MPI's collectives" ON)
if(NOT RANKFOLD_WITH_MPI)
  return()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/FindEachMpi.cmake)

# Compiles a target's sources as one. The linter needs a command for each file, but for one MPI only.
function(rankfold_mpi_unit target family)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  elseif(family STREQUAL mpich AND TARGET rankfold_mpi_openmpi)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

rankfold_find_mpi_wrappers(wrappers)
foreach(wrapper IN LISTS wrappers)
  rankfold_inspect_mpi(${wrapper})
  set(library rankfold_mpi_${mpi_family})
  if(NOT mpi_family OR TARGET ${library})
    continue()
  endif()
  message(STATUS "Building lib${library}.so for ${mpi_family} ${mpi_version} (${wrapper})")
  add_library(${library} SHARED call.cpp communicator.cpp copies.cpp data.cpp datatype.cpp
                                failure.cpp finalize.cpp fold.cpp fortran.cpp freeing.cpp host.cpp
                                packing.cpp passed.cpp poll.cpp reductions.cpp statistics.cpp)
  target_compile_definitions(${library} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_include_directories(${library} SYSTEM PRIVATE ${mpi_includes})
  target_link_libraries(${library} PRIVATE rankfold fmt::fmt ${mpi_libraries} ${CMAKE_DL_LIBS})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(${library} PRIVATE LINKER:--version-script=${exports})
  # As one unit it builds sooner, and small calls lose no time between its files.
  rankfold_mpi_unit(${library} ${mpi_family})
  set_target_properties(${library} PROPERTIES
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                        LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON
                        MPI_WRAPPER ${wrapper})
  install(TARGETS ${library})
endforeach()
