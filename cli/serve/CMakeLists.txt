braid_library(serve SOURCES check.cc logging.cc ready_file.cc serve.cc LINKS braid::config braid::node braid::shell spdlog::spdlog)
