rankfold_test(hlo_test
  SOURCES cases_test.cpp errors_test.cpp lanes_test.cpp lowering_test.cpp memory_test.cpp
  USES rankfold_hlo)
target_compile_definitions(hlo_test PRIVATE RANKFOLD_HLO_CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
