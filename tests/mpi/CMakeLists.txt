# A sanitizer's runtime must be loaded first, which is the place that these tests preload.
if(RANKFOLD_SANITIZE OR NOT (TARGET rankfold_mpi_openmpi OR TARGET rankfold_mpi_mpich))
  return()
endif()
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_library(mpi_test_shim SHARED shim.cpp)
target_link_libraries(mpi_test_shim PRIVATE ${CMAKE_DL_LIBS})

foreach(family IN ITEMS openmpi mpich)
  set(front_end rankfold_mpi_${family})
  if(NOT TARGET ${front_end})
    continue()
  endif()
  get_target_property(wrapper ${front_end} MPI_WRAPPER)
  rankfold_inspect_mpi(${wrapper})

  # The program knows nothing of rankfold. It is linked without the front end, and with it.
  set(program mpi_test_${family})
  add_library(${program}_code OBJECT callbacks.cpp calls.cpp cases.cpp comparison.cpp failures.cpp
                                     main.cpp shapes.cpp)
  target_compile_definitions(${program}_code PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_compile_options(${program}_code PRIVATE -O0)
  target_include_directories(${program}_code SYSTEM PRIVATE ${mpi_includes})
  rankfold_mpi_unit(${program}_code ${family})
  add_executable(${program} $<TARGET_OBJECTS:${program}_code>)
  add_executable(${program}_linked $<TARGET_OBJECTS:${program}_code>)
  target_link_libraries(${program} PRIVATE mpi_test_shim ${mpi_libraries})
  target_link_libraries(${program}_linked PRIVATE ${front_end} mpi_test_shim ${mpi_libraries})

  set(variables
      PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launchers TEST_COMMAND=$<TARGET_FILE:rankfold_cli>
      TEST_LIBRARY=$<TARGET_FILE:${front_end}> TEST_PROGRAM=$<TARGET_FILE:${program}>
      TEST_SHIM=$<TARGET_FILE:mpi_test_shim> TEST_MPI_FAMILY=${family}
      TEST_MPI_LAUNCHER=${mpi_launcher})
  foreach(script IN ITEMS results failures routes programs)
    add_test(NAME mpi_${family}_${script}
             COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.py)
    set_tests_properties(mpi_${family}_${script} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77
                         LABELS "mpi_test;external" ENVIRONMENT "${variables}")
  endforeach()
endforeach()
