rankfold_test(cpp_api_test LABEL threads SOURCES communicator_test.cpp
              USES rankfold Threads::Threads)

rankfold_test(cpp_cuda_test LABEL threads SOURCES cuda_test.cpp USES rankfold cuda_simulator)
target_compile_definitions(cpp_cuda_test PRIVATE CUDA_SIMULATOR="$<TARGET_FILE:cuda_simulator>")
