"""docs/adapters.md runs as written."""

import re

from processes import ROOT


def test_the_examples_run(spark, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {"spark": spark}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/adapters.md").read_text("utf-8"), re.S)), names)
    assert names["search"].predict(["I forgot my password"]).tolist() == ["login"]
    assert len(names["fitted"].stages[0].vocabulary) == 100
