braid_library(feeds SOURCES feeds.cc LINKS braid::hub)
