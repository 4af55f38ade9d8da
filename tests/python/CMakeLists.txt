file(GLOB test_files CONFIGURE_DEPENDS *_test.py)
foreach(file IN LISTS test_files)
  cmake_path(GET file STEM stem)
  string(REGEX REPLACE "_test$" "" topic ${stem})
  add_test(NAME python_${topic}
           COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider --timeout=120 ${file})
  set_tests_properties(python_${topic} PROPERTIES TIMEOUT 300 LABELS "python;processes"
    ENVIRONMENT_MODIFICATION "PYTHONPATH=set:${PROJECT_BINARY_DIR}/python;\
CUDA_SIMULATOR=set:$<$<TARGET_EXISTS:cuda_simulator>:$<TARGET_FILE:cuda_simulator>>;\
PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endforeach()
