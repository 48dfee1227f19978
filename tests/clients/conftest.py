"""A test that takes `sdk`, `connect` or `orders` runs once for each SDK (see driver.py)."""

import itertools

import pytest

from clients.driver import Client, Driver
from clients.helpers import LOCKED, sdks
from support.commands import Braid


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """The paths `ca`, `certificate` and `key`. There is one, since drivers outlive tests."""
    directory = tmp_path_factory.mktemp("clients")
    return Braid(directory).run("tls", "create", directory / "tls", "--json").json()


@pytest.fixture(scope="session")
def start_driver(tmp_path_factory, certificate):
    directory, numbers, started = tmp_path_factory.mktemp("drivers"), itertools.count(1), []

    def start(name):
        started.append(Driver(name, directory / f"{name}-{next(numbers)}", certificate["ca"]))
        return started[-1]

    yield start
    for driver in started:
        driver.kill()


@pytest.fixture(scope="session")
def idle_drivers():
    return {}


@pytest.fixture
def take_driver(start_driver, idle_drivers):
    """Lends a driver by its SDK's name. One that a test leaves busy is killed, so that it cannot reach the next."""
    taken = []

    def take(name):
        taken.append(idle_drivers.pop(name, None) or start_driver(name))
        return taken[-1]

    yield take
    for driver in taken:
        print(f"--- the {driver.name} driver\n{driver.process.stderr[-2000:]}")
        if driver.idle() and driver.name not in idle_drivers:
            idle_drivers[driver.name] = driver
        else:
            driver.kill()


@pytest.fixture(params=sdks())
def sdk(request, take_driver):
    return take_driver(request.param)


@pytest.fixture
def connect(sdk, broker):
    """Makes a hub, with these options of `hub create`, and gives the SDK's client of it."""

    def make(hub, *options, **settings):
        broker.run("hub", "create", hub, *options)
        return Client(sdk, broker.ready["connection_string"], hub, **settings)

    return make


@pytest.fixture
def orders(connect):
    """A client of a new hub with 4 partitions."""
    return connect("orders", "--partitions", 4)


@pytest.fixture
def tls_broker(start_broker, certificate):
    tls = ["--tls-certificate", certificate["certificate"], "--tls-key", certificate["key"]]
    return start_broker(*tls, config=LOCKED)
