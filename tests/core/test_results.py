from klaus.core.results import ERROR, PASSED, RunResult, error_detail


def test_a_verdict_after_the_steps_were_counted_still_decides_the_run():
    run = RunResult("id", "")
    run.add_verdict("first", PASSED, error_detail(""))
    run.settle()
    assert run.status == PASSED
    run.add_verdict("second", ERROR, error_detail(""))
    assert run.status == ERROR
    assert run.summary() == {"flows": 2, "steps": 2, "passed": 1, "failed": 0, "error": 1, "skipped": 0}
