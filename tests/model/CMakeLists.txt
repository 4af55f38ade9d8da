find_program(RANKFOLD_SPIN spin)
if(NOT RANKFOLD_SPIN)
  message(STATUS "Not checking the model of shared memory, which needs spin")
  return()
endif()
add_test(NAME model_ring COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${CMAKE_CURRENT_SOURCE_DIR}/ring.pml)
set_tests_properties(model_ring PROPERTIES TIMEOUT 120 LABELS "model;external"
                                           ENVIRONMENT CC=${CMAKE_C_COMPILER})
