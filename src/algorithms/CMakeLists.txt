find_package(nlohmann_json REQUIRED)

rankfold_layer(
  algorithms
  SOURCES catalogue.cpp choice.cpp configure.cpp cost.cpp crossing.cpp hierarchy.cpp itinerary.cpp
          tuning.cpp tuning_file.cpp wishes.cpp
          binomial_tree.cpp bruck.cpp dissemination.cpp double_binary_tree.cpp halving_doubling.cpp
          host_chain.cpp host_slices.cpp host_tree.cpp one_shot.cpp pairwise.cpp pat.cpp
          recursive_doubling.cpp ring.cpp scatter_all_gather.cpp two_shot.cpp
  USES rankfold_schedule)
target_link_libraries(rankfold_algorithms PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(tuning_file.cpp PROPERTIES COMPILE_OPTIONS -O1)
