rankfold_test(unit_tests LABEL unit threads USES rankfold_comm
              SOURCES cpu_quota_test.cpp handshake_test.cpp store_chooser_test.cpp
                      transport_test.cpp unique_id_test.cpp)
rankfold_test(network_unit_tests LABEL unit USES rankfold_network OPTIMISED
              SOURCES agreement_test.cpp stream_test.cpp)
rankfold_test(warm_call_test LABEL unit USES rankfold SOURCES warm_call_test.cpp)
rankfold_test(schedule_test LABEL unit USES rankfold_proof SOURCES cost_test.cpp schedule_test.cpp)
