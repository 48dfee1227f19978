braid_library(hub SOURCES admission.cc fetch.cc hub.cc hubs.cc LINKS braid::catalog braid::log)
