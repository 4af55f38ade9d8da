# The compiled part of a wheel: the component `wheel`, which a plain install leaves out.
# scikit-build-core adds the Python sources.

set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
set(wheel_libraries rankfold/${CMAKE_INSTALL_LIBDIR})

set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
install(TARGETS _native DESTINATION rankfold ${in_wheel})
install(TARGETS rankfold_cli DESTINATION rankfold/bin ${in_wheel})
install(TARGETS rankfold LIBRARY DESTINATION ${wheel_libraries} NAMELINK_SKIP ${in_wheel})
install(TARGETS ${modules} DESTINATION ${wheel_libraries} ${in_wheel})

# A wheel cannot hold links, so each library is one file, under the name that the loader asks for.
install(CODE "set(folder \"\${CMAKE_INSTALL_PREFIX}/${wheel_libraries}\")" ${in_wheel})
install(CODE [[
  file(RENAME "$ENV{DESTDIR}${folder}/$<TARGET_FILE_NAME:rankfold>"
              "$ENV{DESTDIR}${folder}/$<TARGET_SONAME_FILE_NAME:rankfold>")
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES "$<TARGET_FILE:rankfold>" RESOLVED_DEPENDENCIES_VAR needed
       PRE_INCLUDE_REGEXES "^lib(fmt|sodium)[.]" PRE_EXCLUDE_REGEXES ".")
  foreach(library IN LISTS needed)
    get_filename_component(soname "${library}" NAME)
    get_filename_component(real_file "${library}" REALPATH)
    file(INSTALL DESTINATION "${folder}" TYPE FILE RENAME "${soname}" FILES "${real_file}")
  endforeach()
]] ${in_wheel})
