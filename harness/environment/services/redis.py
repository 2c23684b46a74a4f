"""Redis."""

from harness.environment.services.kind import ServiceKind, pinned
from harness.sandbox.settings import ServiceSettings


class RedisServer(ServiceKind):
    port = 6379
    program = "redis-server"
    clients = ("redis-cli",)
    hosts = ("redis", "valkey", "cache")
    ready = "Ready to accept connections"
    oldest = 6

    def packages(self, version: str) -> list[str]:
        return [pinned("redis-server", version)]

    def arguments(self, settings: ServiceSettings) -> list[str]:
        arguments = ["--port", "@PORT@", "--bind", "127.0.0.1", "-::1", "--dir", "@DATA@", "--appendonly", "yes"]
        if settings.user not in ("", "default"):
            login = f">{settings.password}" if settings.password else "nopass"
            return [*arguments, "--user", settings.user, "on", login, "~*", "&*", "+@all"]
        return [*arguments, "--requirepass", settings.password] if settings.password else arguments


class Valkey(RedisServer):
    stand_in = "Redis 7"

    def release(self, declared: str) -> str:
        return "7"
