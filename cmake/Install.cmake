# Install rules. Nothing that is installed names the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(rankfold_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
# A wheel has the libraries that this one needs beside it.
set_target_properties(rankfold PROPERTIES INSTALL_RPATH "$ORIGIN")
install(TARGETS rankfold_cli)
install(TARGETS rankfold EXPORT rankfold INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
set(modules)
foreach(module rankfold_cuda rankfold_ucx)
  if(TARGET ${module})
    list(APPEND modules ${module})
  endif()
endforeach()
install(TARGETS ${modules} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/rankfold TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# The library's interface needs no other package, so the exported target is the whole config file.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rankfold)
install(EXPORT rankfold NAMESPACE rankfold:: FILE rankfold-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(rankfold-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/rankfold-config-version.cmake DESTINATION ${package_dir})

foreach(folder PREFIX FULL_LIBDIR FULL_INCLUDEDIR)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_${folder}
             BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pc_to_${folder})
endforeach()
configure_file(cmake/rankfold.pc.in rankfold.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rankfold.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
