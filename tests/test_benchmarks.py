"""How measured figures reach the manual."""

import re

import pytest
from click.testing import CliRunner
from conftest import ROOT, SAMPLES

from benchmarks import __main__ as command
from benchmarks.pages import Manual, table

README = "Before\n\n<!-- speech -->\nours\n\n<!-- cores -->\n| old |\n|---|\n\n<!-- times -->\nkept\n\nAfter\n"
NEW = table(["Task", "Time"], [[r"\1", 2]])


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """The command, on a small manual and with sections that take no time. It returns its result and the README."""
    (tmp_path / "README.md").write_text(README)
    monkeypatch.setattr(command, "Manual", lambda: Manual(tmp_path))
    monkeypatch.setattr(command, "PROGRAMS", ())

    def run(speech, *options):
        sections = {"conditions": {"speech": speech}, "cores": {"cores": NEW}}
        monkeypatch.setattr(command, "measure", lambda section, *_: sections[section])
        return CliRunner().invoke(command.main, [str(SAMPLES), *options]), (tmp_path / "README.md").read_text()

    return run


def test_one_section_rewrites_only_its_own_table(bench):
    result, page = bench("ours", "--only", "cores", "--update-docs")
    assert page == README.replace("| old |\n|---|", "| Task | Time |\n|---|--:|\n| \\1 | 2 |")
    assert "The section cores took" in result.stderr


def test_a_plain_run_only_prints(bench):
    result, page = bench("ours", "--only", "cores")
    assert NEW in result.stdout and page == README


@pytest.mark.parametrize("only", [[], ["--only", "cores"]])
def test_other_speech_does_not_replace_the_published_figures(bench, only):
    result, page = bench("theirs", *only, "--update-docs")
    assert result.exit_code == 1 and "--only conditions" in result.stderr and page == README


def test_other_conditions_can_be_published_on_purpose(bench):
    bench("theirs", "--only", "conditions", "--update-docs")
    result, page = bench("theirs", "--only", "cores", "--update-docs")
    assert result.exit_code == 0 and "theirs" in page and NEW in page


def test_the_manual_has_a_place_for_every_table_and_no_others():
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "benchmarks").glob("*.py"))
    written = {*re.findall(r'yield "([a-z-]+)",', sources), "bit-rates-8", "bit-rates-16"}
    pages = "".join((ROOT / page).read_text("utf-8") for page in ("README.md", "docs/benchmarks.md"))
    assert sorted(re.findall(r"<!-- (\S+) -->", pages)) == sorted(written)
