# What Event Hubs' sends have in common, by AMQP or by REST.
braid_library(message SOURCES extras.cc message.cc publisher.cc value.cc writer.cc LINKS braid::protocol)
