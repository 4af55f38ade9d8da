rankfold_layer(algorithms SOURCES catalogue.cpp choice.cpp one_shot.cpp tuning.cpp two_shot.cpp
                          USES rankfold_schedule)
