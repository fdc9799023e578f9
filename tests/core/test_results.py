from klaus.core.results import ERROR, PASSED, RunResult, error_detail, without_turns


def test_a_verdict_after_the_steps_were_counted_still_decides_the_run():
    run = RunResult("id", "")
    run.add_verdict("first", PASSED, error_detail(""))
    run.settle()
    assert run.status == PASSED
    run.add_verdict("second", ERROR, error_detail(""))
    assert run.status == ERROR
    assert run.summary() == {"flows": 2, "steps": 2, "passed": 1, "failed": 0, "error": 1, "skipped": 0}


def test_only_the_number_at_the_end_of_a_name_is_a_turn():
    names = ["page[3]", "each[2]/get[10]", "items[0] is first", "items[0] is first[2]"]
    assert list(map(without_turns, names)) == ["page", "each/get", "items[0] is first", "items[0] is first"]
