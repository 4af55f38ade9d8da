rankfold_test(soak_test LABEL processes external OPTIMISED TIMEOUT 300
              SOURCES episode.cpp memory_test.cpp soak_test.cpp
              USES api_support api_launch_processes)

add_test(NAME soak_as_nobody_with_little_dev_shm
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/as_nobody.sh $<TARGET_FILE:soak_test>
                 $<TARGET_SONAME_FILE:rankfold>)
set_tests_properties(soak_as_nobody_with_little_dev_shm PROPERTIES
                     TIMEOUT 300 LABELS "soak_test;processes;external" SKIP_RETURN_CODE 77)
