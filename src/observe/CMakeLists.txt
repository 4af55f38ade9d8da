rankfold_layer(observe SOURCES observers.cpp statistics.cpp trace.cpp trace_file.cpp tracer.cpp
               USES rankfold_engine)
