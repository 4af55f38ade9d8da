# One worker program for rankfold and one for each MPI, and a list of them for compare.py.
include(${PROJECT_SOURCE_DIR}/cmake/FindEachMpi.cmake)

add_library(rankfold_worker_main OBJECT worker/limit.cpp worker/main.cpp)
target_link_libraries(rankfold_worker_main PUBLIC rankfold_kernels rankfold_measure)

add_executable(worker_rankfold worker/with_rankfold.cpp)
target_link_libraries(worker_rankfold PRIVATE rankfold_worker_main rankfold_measure_backend)

set(peers "")
rankfold_find_mpi_wrappers(wrappers)
foreach(wrapper IN LISTS wrappers)
  rankfold_inspect_mpi(${wrapper})
  set(worker worker_${mpi_family}_${mpi_version})
  if(NOT mpi_family)
    message(STATUS "Not comparing with ${wrapper}: no complete Open MPI or MPICH")
  elseif(NOT TARGET ${worker})
    message(STATUS "Comparing with ${mpi_family} ${mpi_version} (${wrapper})")
    add_executable(${worker} worker/with_mpi.cpp)
    target_compile_definitions(${worker} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
    target_include_directories(${worker} SYSTEM PRIVATE ${mpi_includes})
    target_link_libraries(${worker} PRIVATE rankfold_worker_main ${mpi_libraries})
    # An installation may bring newer system libraries, which the loader then finds beside it.
    target_link_options(${worker} PRIVATE LINKER:--allow-shlib-undefined)
    list(APPEND peers "{\"family\": \"${mpi_family}\", \"version\": \"${mpi_version}\", \
\"launcher\": \"${mpi_launcher}\", \"worker\": \"$<TARGET_FILE:${worker}>\"}")
  endif()
endforeach()
list(JOIN peers ",\n " peers)
file(GENERATE OUTPUT peers.json CONTENT "[${peers}]\n")

add_subdirectory(kernels)
