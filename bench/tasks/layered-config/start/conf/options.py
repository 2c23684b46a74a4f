from dataclasses import dataclass


@dataclass(frozen=True)
class Option:
    default: object
    secret: bool = False

    @property
    def kind(self) -> type:
        return type(self.default)


OPTIONS = {
    "debug": Option(False),
    "db.url": Option("sqlite://", secret=True),
    "db.pool_size": Option(5),
    "web.cors.origins": Option([]),
    "web.title": Option("App"),
}
