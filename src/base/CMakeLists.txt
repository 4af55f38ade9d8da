rankfold_layer(base SOURCES dtype.cpp error.cpp machine.cpp settings.cpp signature.cpp
               USES fmt::fmt)
