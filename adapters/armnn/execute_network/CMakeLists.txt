file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ulna_execute_network ${sources})
set_target_properties(ulna_execute_network PROPERTIES OUTPUT_NAME ExecuteNetwork
                                                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(ulna_execute_network PRIVATE ulna_adapter ulna_armnn_reports ulna_files)
target_compile_options(ulna_execute_network PRIVATE -Og)
