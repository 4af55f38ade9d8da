# The CUDA module's own sources, on a simulated runtime. It is both a module, for
# RANKFOLD_CUDA_MODULE, and what the tests link in place of libcudart.
get_property(module_sources GLOBAL PROPERTY RANKFOLD_CUDA_PORTABLE_SOURCES)
add_library(cuda_simulator SHARED devices.cpp grid.cpp memory.cpp streams.cpp ${module_sources})
set_source_files_properties(${module_sources} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -O1)
target_include_directories(cuda_simulator PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}
                           PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(cuda_simulator PRIVATE Threads::Threads)
# Its own calls must not go to a real runtime that the process has loaded.
target_link_options(cuda_simulator PRIVATE LINKER:-Bsymbolic)
