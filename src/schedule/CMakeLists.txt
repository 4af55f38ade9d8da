rankfold_layer(schedule SOURCES builder.cpp USES rankfold_base)
