# What `cmake --install` gives. Every path in it is relative, so the installed tree can be moved.
include(CMakePackageConfigHelpers)

# Until 1.0, each minor version may change the ABI.
set_target_properties(ulna PROPERTIES VERSION ${PROJECT_VERSION}
                                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
install(TARGETS ulna EXPORT ulna)
install(TARGETS ulna_delegate LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/ulna TYPE INCLUDE)
if(ULNA_BUILD_OPENCL)
  install(TARGETS ulna_backend_opencl LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ulna-backends)
endif()

# Sets `result` to the path from one installed folder to another.
function(ulna_relative_path result from to)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${to} BASE_DIRECTORY ${CMAKE_INSTALL_FULL_${from}}
             OUTPUT_VARIABLE path)
  set(${result} ${path} PARENT_SCOPE)
endfunction()

ulna_relative_path(bin_to_lib BINDIR LIBDIR)
if(ULNA_BUILD_CLI)
  set_target_properties(ulna_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS ulna_cli)
endif()
set_target_properties(ulna_execute_network PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS ulna_execute_network)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ulna)
install(EXPORT ulna NAMESPACE ulna:: FILE ulna-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(ulna-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ulna-config-version.cmake DESTINATION ${package_folder})

ulna_relative_path(lib_to_include LIBDIR INCLUDEDIR)
foreach(package ulna ulna-armnn)
  configure_file(cmake/${package}.pc.in ${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
