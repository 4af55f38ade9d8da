rankfold_test(cpp_api_test LABEL threads SOURCES communicator_test.cpp
              USES rankfold Threads::Threads)
