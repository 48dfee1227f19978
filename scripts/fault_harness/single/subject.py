import contextlib

from fault_harness.options import Options
from fault_harness.single.broker import SingleBroker
from fault_harness.single.disks import Disk, MemoryDisk, RealDisk
from fault_harness.single.faults import SingleInjector
from fault_harness.single.proxy import Proxy


class Single:
    def __init__(self, options: Options, stack: contextlib.ExitStack) -> None:
        disk: Disk = (RealDisk if options.real_disk else MemoryDisk)(options.directory / "disk")
        stack.callback(disk.close)
        self.broker = SingleBroker(options, disk)
        stack.callback(self.broker.close)
        proxy = Proxy(self.broker.ports)
        stack.callback(proxy.close)
        self.broker.advertise(proxy.addresses)
        self.brokers = [self.broker]
        self.addresses = [proxy.addresses]
        self.injector = SingleInjector(self.broker, proxy, options.seed)

    def start(self) -> None:
        self.broker.start()

    def unsettled(self) -> list[str]:
        return []

    def crash(self, tampering: bool) -> None:
        if tampering:
            self.broker.stop()  # After a kill, the journal would mend the newest damage.
        else:
            self.broker.kill()
