"""A run's own record: what it says while the run lives, after it has ended, and after it was killed."""

import json
import shutil
from pathlib import Path

import pytest

from klaus.app.ui.runs.past import PastRuns
from klaus.core.clock import new_uuid
from klaus.core.results import NO_DETAIL, FlowResult, RunResult, StepResult
from klaus.store.history import record
from klaus.store.history.files import prune
from klaus.store.history.runs import latest_records, unpassed_units
from klaus.store.history.writer import HistoryWriter

STORED_RECORD = Path(__file__).with_name("records")
MIDNIGHT = 1_750_032_000


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".klaus").mkdir()
    seconds = iter(range(MIDNIGHT - 10, MIDNIGHT))
    monkeypatch.setattr(record, "iso_time", lambda _, real=record.iso_time: real(next(seconds)))
    return tmp_path


def begin(statuses, started_at="2025-06-15T23:59:59.000Z", **about):
    """A run of a.yaml with a row for each status, up to but not including its end."""
    result = RunResult(new_uuid(), started_at)
    writer = HistoryWriter(result.run_id, {}, pytest.fail)
    writer.run_began([("a.yaml", "a", "local")], {"data": "rows.csv", "rows": 3, **about})
    for row, status in statuses.items():
        add_step(writer, result, row, status, started_at)
    return writer, result


def add_step(writer, result, row, status, started_at):
    result.flows.append(flow := FlowResult("a", "a.yaml", row, len(result.flows)))
    flow.steps.append(StepResult("s", status, started_at, 5, NO_DETAIL))
    writer.step_finished(flow, flow.steps[0])


def run(statuses, not_started=(), **about):
    writer, result = begin(statuses, **about)
    result.not_started = [("a.yaml", row) for row in not_started]
    writer.run_ended(result)
    writer.close()


def unpassed_rows():
    return set().union(*unpassed_units().values())


def test_a_run_lives_for_as_long_as_its_record_is_held():
    writer, _ = begin({1: "passed"})
    [held] = latest_records()
    assert held.state == "running"
    writer.close()
    held.refresh()
    assert held.state == "killed"
    assert unpassed_rows() == {1, 2, 3}


def test_only_a_real_pass_of_the_whole_flow_clears_a_row(folder):
    run({1: "passed", 2: "failed"}, not_started=[3])
    assert unpassed_units() == {(str(folder / "a.yaml"), str(folder / "rows.csv")): {2, 3}}
    for about in ({"replayed": True}, {"until": "s"}, {"source": "load"}, {"data": "other.csv"}):
        run({2: "passed", 3: "passed"}, **about)
    assert unpassed_rows() == {2, 3}
    run({3: "passed"})
    assert unpassed_rows() == {2}


def test_a_row_that_was_deleted_from_the_data_file_is_forgotten():
    run({1: "passed", 2: "passed", 3: "failed"})
    run({1: "passed", 2: "passed"}, rows=2)
    assert unpassed_units() == {}


def test_a_run_past_midnight_is_one_run_and_its_record_is_pruned_with_its_day(folder):
    writer, result = begin({1: "passed"})
    add_step(writer, result, 2, "failed", "2025-06-16T00:00:01.000Z")
    history = PastRuns()
    [going] = history.page({}, 10)["runs"]
    assert (going["status"], going["counts"]) == ("running", {"passed": 1, "failed": 1})
    writer.run_ended(result)
    writer.close()
    assert [each["status"] for each in history.page({}, 10)["runs"]] == ["failed"]
    assert len(history.find(result.run_id).some_steps()) == 2
    prune(0)
    assert list((folder / ".klaus/history").iterdir()) == [] and history.page({}, 10) == {"runs": []}


def test_a_proxys_password_is_not_recorded():
    run({}, network={"local": {"proxy": "http://kim:p@ss/word@proxy.invalid:3128", "insecure": False}})
    assert next(latest_records()).about["network"] == {"local": {"proxy": "http://***@proxy.invalid:3128"}}


def test_a_stored_record_of_version_1_opens_and_a_damaged_one_costs_no_other(folder):
    shutil.copytree(STORED_RECORD, folder / ".klaus/history")
    day = folder / ".klaus/history/2025-06-15.runs"
    for number, text in enumerate(["", "{torn", "[]\n", json.dumps({"v": 2, "runId": "later"}) + "\n"]):
        (day / f"12000{number}.000Z-damaged{number}.jsonl").write_text(text)
    [stored] = PastRuns().page({}, 10)["runs"]
    assert (stored["status"], stored["counts"], stored["environments"]) == (
        "failed",
        {"passed": 1, "failed": 1},
        ["local"],
    )
    assert unpassed_rows() == {2, 3}
