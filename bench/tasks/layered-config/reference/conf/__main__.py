import argparse
import json
import os

from conf.options import OPTIONS
from conf.resolve import ConfigError, resolve
from conf.sources import from_env, from_file, from_flags

parser = argparse.ArgumentParser(prog="conf")
parser.add_argument("--file")
parser.add_argument("--set", action="append", default=[])
given = parser.parse_args()
try:
    settings = resolve([*(from_file(given.file) if given.file else []), *from_env(os.environ), *from_flags(given.set)])
except ConfigError as error:
    parser.exit(2, f"{error}\n")
for key, entry in sorted(settings.items()):
    print(f"{key} = {'***' if OPTIONS[key].secret else json.dumps(entry.value)} ({entry.origin})")
