from library.events import Borrowing


class Bus:
    def __init__(self):
        self._subscriptions = {}
        self._queue = []

    def subscribe(self, event_class, handler, priority=0):
        key = object()
        self._subscriptions[key] = (priority, event_class, handler)
        return lambda: self._subscriptions.pop(key, None)

    def publish(self, event):
        if self._queue:
            if isinstance(event, Borrowing):
                self._deliver(event)
            else:
                self._queue.append(event)
            return
        self._queue.append(event)
        try:
            for each in self._queue:
                self._deliver(each)
        finally:
            self._queue.clear()

    def _deliver(self, event):
        for _, event_class, handler in sorted(self._subscriptions.values(), key=lambda each: -each[0]):
            if isinstance(event, event_class):
                handler(event)
