file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ulna_delegate MODULE ${sources})
target_link_libraries(ulna_delegate PRIVATE ulna_adapter)
# An interpreter may free its nodes after the application has closed the library.
target_link_options(ulna_delegate PRIVATE LINKER:-z,nodelete)
# The engine does the work, so these are optimised little and compile quickly.
target_compile_options(ulna_delegate PRIVATE -O1)
set_target_properties(ulna_delegate PROPERTIES INSTALL_RPATH $ORIGIN)
