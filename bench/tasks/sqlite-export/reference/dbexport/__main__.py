import argparse
import csv
import sys

from dbexport import schema
from dbexport.database import open_readonly


def quoted(names: list[str]) -> str:
    return ", ".join('"' + name.replace('"', '""') + '"' for name in names)


def main() -> None:
    parser = argparse.ArgumentParser(prog="dbexport")
    parser.add_argument("database")
    parser.add_argument("table")
    parser.add_argument("--columns")
    options = parser.parse_args()
    try:
        connection = open_readonly(options.database)
        table = schema.table(connection, options.table)
    except (FileNotFoundError, schema.UnknownTable) as error:
        parser.error(str(error))
    known = [column.name for column in table.columns]
    names = options.columns.split(",") if options.columns else known
    for name in names:
        if name not in known:
            parser.error(f"there is no column {name}")
    key = sorted((each for each in table.columns if each.primary_key), key=lambda each: each.primary_key)
    order = quoted([column.name for column in key]) or "rowid"
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
        writer = csv.writer(output)
        writer.writerow(names)
        for row in connection.execute(f"SELECT {quoted(names)} FROM {quoted([table.name])} ORDER BY {order}"):
            writer.writerow(value.hex() if isinstance(value, bytes) else value for value in row)


if __name__ == "__main__":
    main()
