import pytest

from nbspark.inputs.formats import with_formats
from nbspark.inputs.listing import list_files
from nbspark.inputs.parts import BadRow, ReadOptions
from nbspark.options.inputs import InputSettings
from nbspark.spark.reading.inputs import plan
from nbspark.spark.reading.scanning import refusal


@pytest.fixture
def save(tmp_path):
    def saved(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return saved


@pytest.fixture
def parse():
    """Plan and parse as the driver and the executors do, with no JVM. Skipped rows come as BadRow."""

    def rows(*paths, labelled=True, **options):
        request = ReadOptions(InputSettings(**options), labelled)
        files = {file.name: file for file in with_formats(list_files(None, list(map(str, paths))), request)}
        for part in plan(None, list(files.values()), request):
            with files[part.name].open() as stream:
                for found in part.parse(stream):
                    if not isinstance(found, BadRow):
                        for cells in zip(*(array.to_pylist() for array in found), strict=True):
                            yield {**dict(zip(part.schema.names, cells, strict=True)), **part.constants}
                    elif request.settings.skip_bad_rows:
                        yield found
                    else:
                        raise refusal(part.name, found)

    return lambda *paths, **options: list(rows(*paths, **options))
