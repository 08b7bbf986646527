"""Reading of search logs and lists of instances."""

import gzip

import pytest
from xlsxwriter import Workbook

from sflink_gui.domain.attributes import AmbiguousColumnsError, LogColumns
from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.readers import limits, query_log
from sflink_gui.readers.query_log import read_instances, read_query_log

EXPECTED_COUNTS = {"opac login": 3, "Brontë, Émilie": 1, "1984": 2}
LOG_TEXT = "opac login\nBrontë, Émilie\n\n1984\n opac login \n1984\nopac login"


@pytest.fixture
def read_counts(tmp_path):
    """A function that writes a log file and returns its counts by query."""

    def write_and_read(content, *columns, progress=None):
        path = tmp_path / "log.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_query_log(path, LogColumns(*columns), progress or Progress()).counts_by_query

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        LOG_TEXT,
        LOG_TEXT.replace("\n", "\r\n").encode("utf-16"),
        LOG_TEXT.replace("\n", "\r").encode("utf-8-sig"),
        gzip.compress(LOG_TEXT.encode(), mtime=0),
        f"Search terms\n{LOG_TEXT}",
        f"Catalogue report\n\nQuery\n{LOG_TEXT}",
        'query,count\nopac login,3\n"Brontë, Émilie",1\n1984,2\nnever,0\nTotal,6',
        "Rapport de mai\n\nNombre;Requête\n3;opac login\n1;Brontë, Émilie\n2;1984".encode("cp1252"),
        "opac login\t3\nBrontë, Émilie\t1\n1984\t2",
        'opac login, 3\n"Brontë, Émilie", 1\n1984, 2',
        "Rank|Keyword|Hits|Searches\n1|opac login|80|3\n2|1984|7|2\n3|Brontë, Émilie|9|1",
        "What they typed\tCount\nopac login\t3\nBrontë, Émilie\t1\n1984\t2",
        "query;count\nopac login;2\n1984;2\nquery;count\nopac login;1\nBrontë, Émilie;",
        "Time\tQuery\tResults\n"
        + "".join(f"2026-05-01 10:00\t{line}\t40\n" for line in LOG_TEXT.split("\n")),
    ],
)
def test_read_query_log_gives_same_counts_for_every_format(read_counts, content):
    assert read_counts(content) == EXPECTED_COUNTS


def test_read_query_log_reads_workbook(tmp_path):
    with Workbook(tmp_path / "log.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(
            [("Query", "Count"), ("opac login", 3), ("Brontë, Émilie", 1), (1984, 2)]
        ):
            sheet.write_row(number + 1, 1, row)
    assert read_query_log(tmp_path / "log.xlsx", LogColumns(), Progress()).counts_by_query == EXPECTED_COUNTS


@pytest.mark.parametrize(
    "lines",
    [
        ["Austen, Jane", "Eliot, George", "Woolf, Virginia"],
        ['"open quote', "next search", 'closed quote"'],
        ["maps", "search, rescue", "atlases", "globes", "charts"],
    ],
)
def test_read_query_log_treats_commas_and_quotes_as_text(read_counts, lines):
    assert read_counts("\n".join(lines)) == dict.fromkeys(lines, 1)


@pytest.mark.parametrize("count", ["1234", "1,234", "1.234", "1\xa0234", "1234.0", "1.234,00", "1.234E+03"])
def test_read_query_log_parses_localized_counts(read_counts, count):
    assert read_counts(f"query;count\nmaps;{count}") == {"maps": 1234}


@pytest.mark.parametrize(
    ("content", "columns", "expected"),
    [
        ("Branch;Typed\nNorth;maps\nSouth;maps", ["typed"], {"maps": 2}),
        ("query;weight\nmaps;7\nglobes;2", ["query", "weight"], {"maps": 7, "globes": 2}),
        ("7;maps\n2;globes", ["2", ""], {"maps": 1, "globes": 1}),
    ],
)
def test_read_query_log_requires_explicit_columns_when_ambiguous(read_counts, content, columns, expected):
    with pytest.raises(AmbiguousColumnsError, match="Its columns are 1"):
        read_counts(content)
    assert read_counts(content, *columns) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no searches in log.txt"),
        ("query,count\n", "no searches in log.txt"),
        ("query,count\nmaps,2\nglobes,many", "Row 3 of log.txt has “many”"),
        ("query,count\nmaps,-2", "Row 2 of log.txt has “-2”"),
        (b"%PDF-1.7\n", "a PDF"),
        (gzip.compress(LOG_TEXT.encode(), mtime=0)[:-12], "cut short"),
        ("x" * 40_000, "line longer than the limit"),
        ('::1 - - [01/May/2026:10:00:00] "GET /search?q=maps HTTP/1.1" 200 512', "web server's log"),
    ],
    ids=range(8),
)
def test_read_query_log_rejects_invalid_log(read_counts, content, message):
    with pytest.raises(UserError, match=message):
        read_counts(content)


def test_read_query_log_applies_limits_after_decompression(read_counts, monkeypatch):
    monkeypatch.setattr(query_log, "MAX_LOG_LINES", 10)
    with pytest.raises(UserError, match="limit of 10 lines"):
        read_counts(gzip.compress(b"maps\n" * 11))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", limits.BYTES_PER_MEGABYTE)
    with pytest.raises(UserError, match=r"Unpacked, log\.txt is larger"):
        read_counts(gzip.compress(b"maps\n" * limits.BYTES_PER_MEGABYTE))


def test_read_query_log_can_be_cancelled(read_counts):
    progress = Progress()
    progress.request_cancellation()
    with pytest.raises(CancelledError):
        read_counts(LOG_TEXT, progress=progress)


def test_read_instances_reads_instance_per_line(tmp_path):
    path = tmp_path / "class.txt"
    path.write_text("Chad\n\nKorea, Republic of\nCôte d’Ivoire\n", encoding="utf-16")
    assert read_instances(path, Progress()) == ["Chad", "Korea, Republic of", "Côte d’Ivoire"]
