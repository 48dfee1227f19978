braid_test(amqp SOURCES connection_test.cc message_test.cc LINKS braid::event_hubs)
