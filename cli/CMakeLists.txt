add_subdirectory(shell)
add_subdirectory(serve)

braid_program(braid
  SOURCES main.cc
  LINKS braid::serve braid::shell)
set_target_properties(braid PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
