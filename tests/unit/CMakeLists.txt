rankfold_test(unit_tests LABEL unit
              SOURCES handshake_test.cpp schedule_test.cpp store_chooser_test.cpp transport_test.cpp
              USES rankfold_comm)
