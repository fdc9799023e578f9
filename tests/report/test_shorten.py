import pytest

from klaus.report.shorten import failure_messages


@pytest.mark.parametrize(("count", "last"), [(21, "and 1 more failed assertion"), (22, "and 2 more failed assertions")])
def test_the_failures_that_are_left_out_are_counted(count, last):
    detail = {"assertions": [{"ok": False, "message": f"check {number}"} for number in range(count)]}
    assert failure_messages(detail, with_location=False)[19:] == ["check 19", last]
