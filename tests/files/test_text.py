"""The one reader of text, which every kind of file goes through."""

import warnings

import pytest

import hoplab
from hoplab.common import rows
from hoplab.common.text import read_text

TEXTS = [
    "0 1\n",
    "C~\n",
    "AtKVdNiuWec~",
    "0 \u2192 1\n",
    "Genève,Zürich\n",
    "1.5µs fail link 0 1\n",
]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_short_files_in_unicode_are_read_without_a_warning(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(text.encode(encoding))
    with warnings.catch_warnings(action="error"):
        assert read_text(tmp_path / "a", "file") == text


def test_other_text_is_read_as_windows_saves_it(tmp_path):
    (tmp_path / "a").write_bytes("“Genève”\r\n".encode("cp1252"))
    with pytest.warns(hoplab.HoplabWarning, match="Windows-1252"):
        assert read_text(tmp_path / "a", "file") == "“Genève”\n"


def test_an_endless_traffic_file_is_refused():
    with pytest.raises(hoplab.InputError, match="the limit is 64 MB"):
        hoplab.check("ring:4", pattern="/dev/zero")


def test_a_table_with_too_many_rows_is_refused_at_the_first_one_over(monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROWS", 2)
    assert len(rows.read_rows("0 1\n\n1 2\n", "a")) == 2
    with pytest.raises(hoplab.InputError, match=r"a, line 4: .* limit for a table is 2 rows"):
        rows.read_rows("0 1\n\n1 2\n2 3\n", "a")
