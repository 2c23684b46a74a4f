"""A real model with no key: SmolLM2-1.7B, served by ollama on loopback. It takes 6 GB of disk.

`python -m bench.local_model ARGUMENT...` runs `maestro ARGUMENT...` on it.
"""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import snapshot_download

from blackboard.home import home_folder
from blackboard.programs import find_program

MODEL = "ollama_chat/smol"
WEIGHTS = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_NO_REPEAT_PENALTY = "PARAMETER repeat_penalty 1.0"  # code repeats itself, and a penalty makes a model misquote it


@contextmanager
def local_model() -> Iterator[str]:
    """Yields the server's address. The first use fetches ollama and the weights."""
    ollama = find_program("ollama", package="ollama * cpu*")
    folder = home_folder("ollama")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    env = os.environ | {"OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": "8192"}
    env |= {"HOME": str(folder), "OLLAMA_MODELS": str(folder / "models")}

    def succeeds(*arguments: str) -> bool:
        return subprocess.run([ollama, *arguments], env=env, capture_output=True).returncode == 0

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen([ollama, "serve"], env=env, stdout=log, stderr=log) as server,
    ):
        try:
            while not succeeds("list"):
                if server.poll() is not None:
                    raise SystemExit(f"ollama did not start. See {log.name}.")
                time.sleep(0.2)
            if not succeeds("show", "smol"):
                files = ["*.json", "model.safetensors", "merges.txt"]
                weights = snapshot_download(WEIGHTS, local_dir=folder / "weights", allow_patterns=files)
                (folder / "Modelfile").write_text(f"FROM {weights}\n{_NO_REPEAT_PENALTY}\n")
                create = ["create", "smol", "--quantize", "q8_0", "--file", str(folder / "Modelfile")]
                subprocess.run([ollama, *create], env=env, check=True)
            yield f"http://{address}"
        finally:
            server.terminate()


if __name__ == "__main__":
    with local_model() as api_base:
        settings = {"MAESTRO_MODEL": MODEL, "MAESTRO_API_BASE": api_base}
        sys.exit(subprocess.call([sys.executable, "-P", "-m", "controller", *sys.argv[1:]], env=os.environ | settings))
