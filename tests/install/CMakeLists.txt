add_test(NAME Install.ExamplesRunAgainstAMovedPrefix
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${PROJECT_SOURCE_DIR}
                 ${PROJECT_BINARY_DIR} ${PROJECT_VERSION})
set_tests_properties(Install.ExamplesRunAgainstAMovedPrefix PROPERTIES
  LABELS "install;processes" TIMEOUT 300 RESOURCE_LOCK install
  ENVIRONMENT "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER}")
