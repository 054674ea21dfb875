import random

import pytest


@pytest.fixture
def damaged():
    """Damage a file in 60 seeded ways, and return how many were refused. Only ValueError may come."""

    def attempt(path, read):
        original, refused = path.read_bytes(), 0
        for seed in range(60):
            rng, content = random.Random(seed), bytearray(original)
            # Most damage goes to the ends, where the headers and directories are.
            at = int(rng.betavariate(0.2, 0.4) * (len(content) - 1))
            if seed % 3 == 0:
                del content[at:]
            elif seed % 3 == 1:
                content[at : at + 4] = rng.randbytes(4)
            else:
                del content[at : at + rng.randint(1, 30)]
            path.unlink()
            path.write_bytes(content)
            try:
                read()
            except ValueError as error:
                refused += 1
                assert type(error).__module__.startswith(("attnlaws", "builtins"))
                assert any(
                    word in str(error) for word in (str(path.parent), "embeddings", "mask")
                ), error
        return refused

    return attempt
