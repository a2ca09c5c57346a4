import os
import random
import time
from collections import Counter
from pathlib import Path

import wit_world


class WitWorld(wit_world.WitWorld):
    def save(self, folder, name, text):
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text, encoding="utf-8")

    def append(self, path, text):
        with open(path, "a", encoding="utf-8") as file:  # noqa: PTH123
            file.write(text)

    def load(self, path):
        try:
            return Path(path).read_text(encoding="utf-8")
        except FileNotFoundError:
            return None

    def names(self, folder):
        return [entry.name for entry in Path(folder).iterdir()]

    def move_file(self, old, new):
        Path(old).rename(new)

    def delete_file(self, path):
        Path(path).unlink()

    def nap(self, millis):
        start = time.monotonic_ns()
        time.sleep(millis / 1000)
        return (time.monotonic_ns() - start) // 1_000_000

    def count_words(self, text):
        return list(Counter(text.split()).items())

    def seed(self):
        return random.getrandbits(64)

    def variable(self, name):
        return os.environ.get(name)
