braid_library(config
  SOURCES config.cc config_file.cc hub_list.cc loopback.cc settings.cc text_file.cc yaml_tree.cc
  LINKS braid::protocol yaml-cpp)
