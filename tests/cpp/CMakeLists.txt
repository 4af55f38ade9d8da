rankfold_test(cpp_api_test SOURCES communicator_test.cpp USES rankfold Threads::Threads)
