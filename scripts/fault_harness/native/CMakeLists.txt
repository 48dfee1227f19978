braid_program(braid-soak-driver SOURCES main.cc readers.cc records.cc writers.cc LINKS braid::consumer braid::producer)
set_target_properties(braid-soak-driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_library(braid-real-timers MODULE real_timers.cc)
target_compile_options(braid-real-timers PRIVATE -fno-sanitize=all)
target_link_options(braid-real-timers PRIVATE -fno-sanitize=all)
set_target_properties(braid-real-timers PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(braid-soak-driver braid-real-timers)
