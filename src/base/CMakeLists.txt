rankfold_layer(base SOURCES dtype.cpp error.cpp USES fmt::fmt)
