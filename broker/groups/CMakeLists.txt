braid_library(groups SOURCES assignment.cc groups.cc membership.cc receivers.cc LINKS braid::hub)
