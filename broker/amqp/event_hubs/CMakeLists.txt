# Event Hubs, as its SDKs use AMQP.
braid_library(event_hubs
  SOURCES event_hubs_service.cc link_address.cc receive_link.cc request_nodes.cc send_link.cc stored_event.cc
  LINKS braid::amqp braid::control)
