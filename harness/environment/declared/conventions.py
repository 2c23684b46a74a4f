"""Steps and tools that a project's tests need by its framework's convention, where no CI job spells them out."""

import re
from collections.abc import Iterator
from contextlib import suppress

from harness.environment.declared.description import DeclaredCommand, Fact
from harness.environment.declared.source_tree import SourceTree, Unreadable, mapping

_MIGRATION_SCRIPT = re.compile(r"(db[:-])?migrat(e|ions?)([:-](test|run|up|latest|deploy))?")


def migrations(tree: SourceTree) -> Iterator[DeclaredCommand]:
    """The migration commands that Alembic, npm scripts and Prisma offer.

    Django is left out, because its test runner migrates a database of its own.
    """
    for folder in tree.folders_with("alembic.ini"):
        if folder.name != "migrations":  # Flask-Migrate's, which works only inside the application
            yield DeclaredCommand(
                command="alembic upgrade head", folder=str(folder), source=str(folder / "alembic.ini")
            )
    for folder in tree.folders_with("package.json"):
        with suppress(Unreadable):
            file = str(folder / "package.json")
            if name := next(filter(_MIGRATION_SCRIPT.fullmatch, mapping(tree.json(file).get("scripts"))), None):
                yield DeclaredCommand(command=f"npm run {name}", folder=str(folder), source=file)
            elif schema := tree.present(folder, ["prisma/schema.prisma"]):
                action = "migrate deploy" if tree.matching(r"(.*/)?prisma/migrations/.*") else "db push"
                yield DeclaredCommand(command=f"npx prisma {action}", folder=str(folder), source=schema[0])


def before_tests(tree: SourceTree) -> Iterator[DeclaredCommand]:
    """A `collectstatic` command for each Django project that uses ManifestStaticFilesStorage.

    Such a project renders no page until its static files have been collected.
    """
    for folder in tree.folders_with("manage.py"):
        inside = "" if str(folder) == "." else re.escape(f"{folder}/")
        for file in tree.matching(rf"{inside}[\w/]*settings(/(base|common|tests?|__init__))?\.py"):
            if re.search(r"^[^#\n]*ManifestStaticFilesStorage", tree.text(file), re.M):
                command = "python manage.py collectstatic --noinput"
                yield DeclaredCommand(command=command, folder=str(folder), source=file)
                break


def tools(tree: SourceTree) -> Iterator[tuple[str, Fact]]:
    """MongoDB, for a project whose test packages would download it. Tests have no network to do that."""
    for folder in tree.folders_with("package.json"):
        if re.search(r'"(mongodb-memory-server[\w-]*|@shelf/jest-mongodb)"', tree.text(folder / "package.json")):
            yield "mongodb", Fact(value="6", source=str(folder / "package.json"))
