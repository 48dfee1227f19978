braid_test(config SOURCES config_test.cc emulator_test.cc LINKS braid::config)
set_source_files_properties(config_test.cc emulator_test.cc
  PROPERTIES COMPILE_DEFINITIONS BRAID_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
