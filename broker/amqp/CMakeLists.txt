# AMQP 1.0 itself, whatever is served over it.
braid_library(amqp SOURCES channel.cc connection.cc faults.cc link.cc LINKS braid::message braid::session)

add_subdirectory(event_hubs)
