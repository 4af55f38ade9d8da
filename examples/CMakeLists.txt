# Builds the examples against an installed rankfold:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples
cmake_minimum_required(VERSION 3.25)
project(rankfold_examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(rankfold 0.1 REQUIRED)
endif()

add_executable(integrate_pi integrate_pi.c)
target_link_libraries(integrate_pi PRIVATE rankfold::rankfold)

foreach(example elastic_training halo_exchange)
  add_executable(${example} ${example}.cpp)
  target_compile_features(${example} PRIVATE cxx_std_20)
  target_link_libraries(${example} PRIVATE rankfold::rankfold)
endforeach()
