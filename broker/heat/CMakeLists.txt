braid_library(heat SOURCES heat.cc LINKS braid::keys)
