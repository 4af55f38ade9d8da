foreach(topic IN ITEMS pages python shell)
  add_test(NAME docs_${topic}
           COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider --timeout=180
                   ${CMAKE_CURRENT_SOURCE_DIR}/${topic}_test.py)
  set_tests_properties(docs_${topic} PROPERTIES TIMEOUT 400 LABELS "docs;external"
    ENVIRONMENT_MODIFICATION "PYTHONPATH=set:${PROJECT_BINARY_DIR}/python;\
PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tests/launchers;\
TEST_BUILD=set:${PROJECT_BINARY_DIR};TEST_COMMAND=set:$<TARGET_FILE:rankfold_cli>;\
TEST_LIBRARY=set:$<TARGET_FILE:rankfold>;CUDA_SIMULATOR=set:$<TARGET_FILE:cuda_simulator>;\
PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endforeach()
# An installation writes its manifest into the build folder. Without namespaces or MPI nothing runs.
set_tests_properties(docs_shell PROPERTIES RESOURCE_LOCK install
                                           SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
