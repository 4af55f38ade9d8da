# Compiler settings that every target shares.

option(RANKFOLD_WERROR "Treat warnings as errors" OFF)
set(RANKFOLD_SANITIZE "" CACHE STRING "Value for -fsanitize, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# A fused multiply-add rounds once where the canonical fold rounds twice.
add_compile_options("$<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:-ffp-contract=off;-Wall;-Wextra;-Wshadow>")
if(RANKFOLD_WERROR)
  add_compile_options($<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:-Werror>)
endif()
if(RANKFOLD_SANITIZE)
  add_compile_options(-fsanitize=${RANKFOLD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RANKFOLD_SANITIZE})
endif()

# rankfold_layer(NAME SOURCES files... [USES targets...] [OWN_FLAGS]) makes the static library
# rankfold_NAME. Layers share a precompiled header, but for those with flags that it depends on.
function(rankfold_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer OWN_FLAGS "" "SOURCES;USES")
  add_library(rankfold_${name} STATIC ${layer_SOURCES})
  target_include_directories(rankfold_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src
                                                     ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(rankfold_${name} PUBLIC ${layer_USES})
  if(NOT layer_OWN_FLAGS)
    target_precompile_headers(rankfold_${name} REUSE_FROM layer_header)
  endif()
endfunction()
