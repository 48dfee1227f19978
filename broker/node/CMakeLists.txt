braid_library(node ASIO SOURCES data_directory.cc node.cc LINKS braid::api braid::native braid::net spdlog::spdlog)
