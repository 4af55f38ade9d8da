rankfold_layer(engine
               SOURCES board.cpp call_log.cpp core_sharing.cpp courier.cpp diagnosis.cpp
                       early_messages.cpp engine.cpp executor.cpp health.cpp mailbox.cpp outlook.cpp
                       pacer.cpp patience.cpp rank_record.cpp waiter.cpp
               USES rankfold_schedule rankfold_transport rankfold_kernels)
