# What a front end's logic is written against. It has no sockets.
braid_library(session SOURCES memory_budget.cc LINKS braid::protocol)

braid_library(net ASIO SOURCES connection.cc io_loop.cc listener.cc LINKS braid::session braid::stream)
