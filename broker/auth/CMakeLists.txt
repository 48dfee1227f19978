braid_library(auth SOURCES access.cc LINKS braid::catalog)
