braid_library(groups SOURCES assignment.cc groups.cc membership.cc LINKS braid::hub)
