rankfold_layer(schedule SOURCES builder.cpp USES rankfold_base)

# For the tools and the tests: the library itself neither prints nor verifies.
rankfold_layer(verifier
               SOURCES printer.cpp shape.cpp symbolic_fold.cpp symbolic_memory.cpp symbols.cpp
                       verifier.cpp
               USES rankfold_schedule)
