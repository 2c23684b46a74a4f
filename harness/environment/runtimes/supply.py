"""All the programs that one repository's commands are lent. Each is fetched when it is first asked for."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from blackboard.errors import UsageError
from harness.environment.declared.description import CONFIG, DeclaredEnvironment
from harness.environment.declared.versions import NODE_PACKAGE_TOOLS
from harness.environment.installers.recipe import Program, Recipe
from harness.environment.project_environment import Environment
from harness.environment.runtimes.interpreters import node_for, other_tools
from harness.environment.runtimes.package_programs import PackagePrograms
from harness.environment.runtimes.programs import LentPrograms


@dataclass
class ProgramSupply:
    declared: DeclaredEnvironment
    recipes: list[Recipe]  # of the user's own commit
    has_node_project: bool
    packages: PackagePrograms

    @cached_property
    def node(self) -> LentPrograms:
        required = next((recipe.node for recipe in self.recipes if recipe.node), "")
        wanted = "nodejs" in self.declared.tools or (self.has_node_project and self.packages.settings.install)
        return node_for(self.declared, required) if wanted else LentPrograms()

    def for_install(self, recipe: Recipe) -> LentPrograms:
        """The programs that the recipe's install needs. Raises UsageError if one cannot be supplied."""
        lent = LentPrograms()
        for program in recipe.programs:
            lent += self.packages.supply(program, self.node)
        return lent + self._tools

    def with_those_of(self, recipe: Recipe, environment: Environment) -> Environment:
        """The environment with the recipe's programs added, or unchanged if one cannot be supplied.

        The install has already reported that failure.
        """
        with suppress(UsageError):
            return self.for_install(recipe).added_to(environment)
        return environment

    def with_tools(self, environment: Environment) -> Environment:
        """Add what does not depend on an installer: Node, the declared tools and the pinned linter."""
        environment = (self._tools + self._linters(environment)).added_to(environment)
        for server in (folder / "mongod" for folder in self._tools.path if (folder / "mongod").exists()):
            for_memory_server = {"MONGOMS_SYSTEM_BINARY": str(server), "MONGOMS_SYSTEM_BINARY_VERSION_CHECK": "false"}
            environment = replace(environment, variables=environment.variables | for_memory_server)
        return environment

    @cached_property
    def _tools(self) -> LentPrograms:
        lent = self.node + other_tools(self.declared, self.packages.log)
        installed_anyway = {program.name for recipe in self.recipes for program in recipe.programs}
        for name, fact in self.declared.tools.items():
            if name in NODE_PACKAGE_TOOLS and fact.source == CONFIG and name not in installed_anyway:
                lent += self.packages.supply(Program(name, "npm", fact.value), self.node)
        return lent

    def _linters(self, environment: Environment) -> LentPrograms:
        """Supply the pinned linters that no virtual environment holds.

        If one fails to install, Maestro's own is used.
        """
        lent = LentPrograms()
        for name, fact in self.declared.linters.items() if self.packages.settings.install else ():
            if not any((folder / "bin" / name).exists() for folder in environment.dependencies.values()):
                with suppress(UsageError):
                    lent += self.packages.supply(Program(name, "pypi", fact.value), self.node)
        return lent
