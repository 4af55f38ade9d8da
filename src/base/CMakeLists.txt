rankfold_layer(base
               SOURCES dtype.cpp error.cpp last_error.cpp log.cpp machine.cpp placement.cpp
                       settings.cpp signature.cpp wire.cpp
               USES fmt::fmt)
