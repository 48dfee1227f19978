braid_library(config SOURCES loopback.cc LINKS braid::protocol)
