add_subdirectory(shell)

braid_program(braid
  SOURCES main.cc
  LINKS braid::shell)
set_target_properties(braid PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
