rankfold_layer(async
               SOURCES backlog.cpp driver.cpp group.cpp queue.cpp request.cpp service.cpp
               USES rankfold_device rankfold_engine)
