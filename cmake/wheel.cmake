# What a wheel holds besides the Python sources. One libulna.so, inside the package, serves the
# module, the delegate and the commands.
install(TARGETS ulna ulna_delegate ulna_python LIBRARY DESTINATION ulna)
set_target_properties(ulna_python PROPERTIES INSTALL_RPATH $ORIGIN)
if(ULNA_BUILD_OPENCL)
  install(TARGETS ulna_backend_opencl LIBRARY DESTINATION ulna/ulna-backends)
endif()

# The command is the native program, with no Python to start first. It looks for the library where
# each of pip's schemes puts packages: virtual environments and --user, lib64 systems, Debian's own
# Python, and --target.
if(ULNA_BUILD_CLI)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
  set(folders lib/${python}/site-packages/ulna lib64/${python}/site-packages/ulna
              lib/${python}/dist-packages/ulna ulna)
  list(TRANSFORM folders PREPEND $ORIGIN/../)
  set_target_properties(ulna_cli ulna_execute_network PROPERTIES INSTALL_RPATH "${folders}")
  install(TARGETS ulna_cli ulna_execute_network DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
