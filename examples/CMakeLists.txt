# This builds as part of Ulna, or by itself against an installed Ulna.
cmake_minimum_required(VERSION 3.25)
project(ulna_examples LANGUAGES CXX)

if(NOT TARGET ulna::ulna)
  find_package(ulna 0.1 REQUIRED)
endif()

foreach(example build_network classify custom_operator)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE ulna::ulna)
endforeach()

# A backend plug-in. With contraction, its integer results would depend on the instruction set.
add_library(ulna_backend_example MODULE backend.cpp)
target_link_libraries(ulna_backend_example PRIVATE ulna::ulna)
target_compile_options(ulna_backend_example PRIVATE -ffp-contract=off)

find_package(Threads REQUIRED)
foreach(example armnn_dense armnn_threads)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE ulna::armnn Threads::Threads)
  set_target_properties(${example} PROPERTIES CXX_STANDARD 14)
  target_compile_options(${example} PRIVATE -O0)
endforeach()
