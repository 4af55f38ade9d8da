rankfold_layer(
  algorithms
  SOURCES catalogue.cpp choice.cpp
          cost.cpp tuning.cpp
          binomial_tree.cpp bruck.cpp dissemination.cpp double_binary_tree.cpp halving_doubling.cpp
          one_shot.cpp pairwise.cpp pat.cpp recursive_doubling.cpp ring.cpp scatter_all_gather.cpp
          two_shot.cpp
  USES rankfold_schedule)
