add_library(rankfold_nccl SHARED boundary.cpp call.cpp collectives.cpp communicator.cpp driver.cpp
                                 group.cpp lifecycle.cpp resources.cpp settings.cpp shrink.cpp
                                 step.cpp unsupported.cpp)
add_library(rankfold::nccl ALIAS rankfold_nccl)
target_include_directories(rankfold_nccl
                           INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/rankfold/nccl>)
target_link_libraries(rankfold_nccl PRIVATE rankfold Threads::Threads ${CMAKE_DL_LIBS})

# Never unloaded, since communicators hold its callback.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(rankfold_nccl PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(rankfold_nccl PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports}
                      EXPORT_NAME nccl INSTALL_RPATH "$ORIGIN")

# An empty libnccl.so.2 that needs the library above. A symbolic link would not do: only a SONAME
# lets a preloaded library stand in for one that a program needs. Its folder is on no search path.
file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
add_library(rankfold_nccl_stand_in SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
target_link_libraries(rankfold_nccl_stand_in PRIVATE rankfold_nccl)
target_link_options(rankfold_nccl_stand_in PRIVATE LINKER:--no-as-needed)
set_target_properties(rankfold_nccl_stand_in PROPERTIES OUTPUT_NAME nccl SUFFIX .so.2
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/rankfold/nccl
                      INSTALL_RPATH "$ORIGIN/../..")

install(TARGETS rankfold_nccl EXPORT rankfold
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rankfold/nccl)
install(TARGETS rankfold_nccl_stand_in DESTINATION ${CMAKE_INSTALL_LIBDIR}/rankfold/nccl)
