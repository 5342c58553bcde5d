from thermask.report.page import clock, direction, duration


def test_times_round_up_into_the_next_unit():
    assert [clock(s) for s in (7.46, 59.97, 3723)] == ["0:07.5", "1:00.0", "1:02:03.0"]
    assert [duration(s) for s in (4.2, 59.97, 3599.9)] == ["4.2 s", "1 min 0 s", "1 h 0 min"]


def test_directions_are_clockwise_from_up():
    assert [direction(d) for d in (359.8, 90, 230)] == [
        "up (0°)",
        "right (90°)",
        "down-left (230°)",
    ]
