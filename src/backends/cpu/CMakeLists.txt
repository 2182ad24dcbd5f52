target_sources(ulna_engine PRIVATE cpu_backend.cpp)
