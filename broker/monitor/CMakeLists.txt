braid_library(monitor SOURCES monitor.cc LINKS braid::feeds braid::groups)
