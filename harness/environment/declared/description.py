"""One description of a project's environment, with the source of each fact."""

from pydantic import BaseModel

from harness.sandbox.settings import ServiceSettings

CONFIG = "config"  # the `source` of a fact that comes from Maestro's config


class Fact(BaseModel, frozen=True):
    value: str
    source: str  # a file, such as `.nvmrc`, or `config`


class DeclaredService(BaseModel, frozen=True):
    settings: ServiceSettings
    source: str


class DeclaredCommand(BaseModel, frozen=True):
    command: str  # for a shell
    folder: str = "."
    source: str


class DeclaredApp(BaseModel, frozen=True):
    processes: list[DeclaredCommand]
    url: str
    api: str = ""
    timeout: float
    step_timeout: float

    @property
    def is_configured(self) -> bool:
        return self.processes[0].source == CONFIG

    def __str__(self) -> str:
        commands = (
            f"`{each.command}`" + ("" if each.folder == "." else f" in {each.folder}") for each in self.processes
        )
        return f"{' and '.join(commands)}, at {self.url}"


class DeclaredEnvironment(BaseModel, frozen=True):
    tools: dict[str, Fact] = {}  # by package, such as `nodejs`; the value is a range of versions, or empty
    linters: dict[str, Fact] = {}  # the pinned version, by Python package
    services: list[DeclaredService] = []
    env: dict[str, Fact] = {}  # variables for the project's commands
    installs: list[DeclaredCommand] = []  # how its CI installs Python packages; read for their options, never run
    migrations: list[DeclaredCommand] = []  # prepare the services' empty databases
    before_tests: list[DeclaredCommand] = []  # other steps that the tests need, such as `collectstatic`
    tests: list[DeclaredCommand] = []  # as its CI runs them
    app: DeclaredApp | None = None
    problems: list[str] = []  # files that could not be read, each with the cause and the setting that replaces it
