import pyarrow as pa
import pytest

from nbspark.engine.local import LocalEngine
from nbspark.inputs.reading import read_files
from nbspark.options.inputs import InputSettings


@pytest.fixture
def save(tmp_path):
    def saved(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return saved


@pytest.fixture
def corpus():
    def of(*paths, labelled=True, **options):
        return read_files(LocalEngine(), list(map(str, paths)), InputSettings(**options), labelled=labelled)

    return of


@pytest.fixture
def records():
    return lambda dataset: pa.Table.from_batches(dataset.collect(), dataset.schema).to_pylist()


@pytest.fixture
def parse(corpus, records):
    """Every row. The documents, which are read by a quicker way, must have the same texts."""

    def rows(*paths, labelled=True, **options):
        files = corpus(*paths, labelled=labelled, **options)
        if labelled:
            texts = [text for batch in files.rows().collect() for text in files.layout.text_of(batch).to_pylist()]
            assert [row["text"] for row in records(files.documents())] == texts
        return records(files.rows())

    return rows


@pytest.fixture
def bad_lines(corpus, records):
    return lambda path: [row["line"] for row in records(corpus(path, skip_bad_rows="bad").bad_rows())]
