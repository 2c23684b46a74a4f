from types import SimpleNamespace

from library.audit import Audit
from library.bus import Bus
from library.desk import Desk
from library.fines import Fines
from library.waitlist import Waitlist


def build():
    bus = Bus()
    desk = Desk(bus)
    return SimpleNamespace(bus=bus, desk=desk, waitlist=Waitlist(bus, desk), fines=Fines(bus), audit=Audit(bus))
