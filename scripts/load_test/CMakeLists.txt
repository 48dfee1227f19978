add_executable(braid-probe probe.cc)
target_link_libraries(braid-probe PRIVATE Threads::Threads)
set_target_properties(braid-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
