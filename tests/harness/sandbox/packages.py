"""A Python package index and an npm registry, as pages for a test's own server."""

import io
import json
import tarfile
import zipfile

BACKEND = """
import os, zipfile

def build_editable(wheel_directory, *_, **__):
    open("lib/mine/_version.py", "w").write("VERSION = 1\\n")
    with zipfile.ZipFile(os.path.join(wheel_directory, "mine-1-py3-none-any.whl"), "w") as wheel:
        wheel.writestr("mine.pth", os.path.abspath("lib"))
        wheel.writestr("mine-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: mine\\nVersion: 1\\n")
        wheel.writestr("mine-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("mine-1.dist-info/RECORD", "")
    return "mine-1-py3-none-any.whl"
"""
"""A build backend that needs no download. It installs `lib` editable, and writes a version file as many do."""


def wheel(name):
    files = {
        f"{name}.py": f"def main():\n    print('{name}')\n",
        f"{name}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{name}-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{name}-1.dist-info/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    files[f"{name}-1.dist-info/RECORD"] = "".join(f"{path},,\n" for path in files)
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return data.getvalue()


def tarball(manifest):
    files = {"package.json": json.dumps(manifest), "index.js": f"module.exports = '{manifest['name']}';\n"}
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def pages(url, names):
    """Each name as a wheel and as an npm package, at version 1."""
    served = {}
    for name in names:
        file, manifest = f"/files/{name}-1-py3-none-any.whl", {"name": name, "version": "1.0.0"}
        versions = {"1.0.0": manifest | {"dist": {"tarball": f"{url}/files/{name}.tgz"}}}
        served |= {f"/simple/{name}/": f'<!DOCTYPE html><a href="{file}">{file[7:]}</a>'.encode(), file: wheel(name)}
        served[f"/npm/{name}"] = json.dumps(
            {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        ).encode()
        served[f"/files/{name}.tgz"] = tarball(manifest)
    return served
