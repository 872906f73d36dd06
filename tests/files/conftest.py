import warnings

import pytest

import hoplab


@pytest.fixture
def load(tmp_path):
    """Reads text or bytes as a file. `load.said` holds the warnings of the last reading."""

    def read(content, name="net.txt", options=""):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        with warnings.catch_warnings(record=True, action="always") as said:
            network = hoplab.network(f"{tmp_path / name}{options}")
        read.said = "\n".join(str(w.message) for w in said if w.category is hoplab.HoplabWarning)
        return network

    return read
