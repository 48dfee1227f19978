braid_library(shards SOURCES shards.cc LINKS braid::catalog braid::keys)
