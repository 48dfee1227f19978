braid_program(braid-compare-client SOURCES native_client.cc LINKS braid::consumer braid::producer)
set_target_properties(braid-compare-client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
