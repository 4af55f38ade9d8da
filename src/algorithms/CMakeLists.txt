rankfold_layer(algorithms
               SOURCES catalogue.cpp one_shot_copies.cpp one_shot_reductions.cpp tuning.cpp
                       two_shot_reductions.cpp
               USES rankfold_schedule)
