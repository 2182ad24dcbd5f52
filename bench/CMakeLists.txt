find_package(benchmark REQUIRED)
add_executable(ulna_kernel_bench kernels.cpp)
target_link_libraries(ulna_kernel_bench PRIVATE ulna benchmark::benchmark)
# The loop that measures the peak is written as a multiply and an add.
target_compile_options(ulna_kernel_bench PRIVATE -ffp-contract=fast)
