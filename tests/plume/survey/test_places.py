import json

import cv2
import numpy as np
import pytest

from thermask import Frame, LeakTracker
from thermask.plume.leaks.scene import Scene
from thermask.plume.survey.places import Places
from thermask.plume.survey.views import ViewSplitter

LEAK = {"plumes": [(140, 140, 30)]}


def tracked(results, tracker=None):
    tracker = tracker or LeakTracker()
    return tracker, [change for result in results for change in tracker.push(result)]


def through_json(state):
    return json.loads(json.dumps(state))


def test_leaks_at_one_pixel_of_four_scenes_are_four(tour, scenery):
    tracker, _ = tracked(tour(*[(2, scenery(number), LEAK) for number in range(4)]))
    assert [event.start_s for event in tracker.events] == pytest.approx([0.2, 2.2, 4.2, 6.2])
    assert not tracker.possible


@pytest.mark.parametrize(
    ("shift", "zoom"), [((0, 0), 1), ((70, -20), 1), ((0, 0), 2), ((-30, 10), 0.7)]
)
def test_a_leak_is_the_same_when_its_scene_comes_back(tour, scenery, shift, zoom):
    source = (160 + zoom * -20 + shift[0], 120 + zoom * 20 + shift[1])
    again = (3, scenery(0, shift, zoom), {"plumes": [(*source, 300)]})
    tracker, changes = tracked(tour((3, scenery(0), LEAK), (12, scenery(1), {}), again))
    (event,) = tracker.events
    assert "end" not in [change.kind for change in changes]
    assert (event.start_s, event.end_s, event.seen_s) == pytest.approx((0.2, 17.9, 5.6))
    assert event.source_xy == pytest.approx(source, abs=5)


def test_another_source_in_a_known_scene_is_another_leak(tour, scenery):
    other = (4, scenery(0), {"plumes": [(260, 200, 0)]})
    tracker, _ = tracked(tour((3, scenery(0), LEAK), (1, scenery(1), {}), other))
    assert [event.source_xy[0] for event in tracker.events] == pytest.approx([140, 260], abs=4)


def test_a_leak_is_cleared_only_by_watching_its_own_place(tour, scenery):
    rounds = [(6, scenery(1), {}), (6, scenery(0), {})] * 2
    tracker, _ = tracked(tour((3, scenery(0), LEAK), *rounds[:3]))
    assert len(tracker.open_events) == 1 and not tracker.in_view
    _, (change,) = tracked(tour(rounds[3], start_s=21), tracker)
    assert change.ended_by == "cleared"


def test_a_wider_view_in_which_no_gas_shows_clears_nothing(tour, scenery):
    tracker, _ = tracked(tour((3, scenery(0, zoom=2), LEAK), (12, scenery(0), {})))
    assert len(tracker.in_view) == 1


def test_a_leak_that_stays_out_of_view_is_lost_from_sight(tour, scenery):
    looks = tour((3, scenery(0), LEAK), (6, scenery(1), {}))
    assert tracked(looks, LeakTracker(away_s=5))[1][-1].ended_by == "lost_sight"


def test_a_slow_pan_away_and_back_keeps_the_leak(result, scenery):
    shifts = [0] * 25 + list(range(0, 240, 24)) + [240] * 110 + list(range(240, 0, -24)) + [0] * 25
    tracker, _ = tracked(
        result(
            step / 10,
            [(140 + x, 140, 30)],
            picture=scenery(0, (x, 0)),
            shift=(x - shifts[max(step - 1, 0)], 0),
        )
        for step, x in enumerate(shifts)
    )
    (event,) = tracker.events
    assert event.end_s == (len(shifts) - 1) / 10 and not tracker.possible


def test_an_open_leak_outlives_a_restart(tour, scenery):
    before, after = tracked(tour((3, scenery(0), LEAK)))[0], LeakTracker()
    after.restore(through_json(before.state()))
    _, changes = tracked(tour((2, scenery(1), LEAK), (2, scenery(0), LEAK)), after)
    assert [change.event.id for change in changes if change.kind == "start"] == [2]
    assert after.events[0].seen_s == pytest.approx(4.5, abs=0.2)


def test_burnt_in_text_and_borders_neither_join_scenes_nor_part_one(scenery):
    def shown(picture):
        picture = picture // 4 + 80
        picture[:, :30] = picture[:, -30:] = 0
        for row in (15, 32, 230):
            cv2.putText(picture, "GAS CAM 2 2024-05-17 12:00:00", (4, row), 0, 0.5, 255)
        return Scene(picture)

    assert shown(scenery(0)).map_to(shown(scenery(1))) is None
    assert shown(scenery(0)).map_to(shown(scenery(0)[:, ::-1])) is None
    moved = shown(scenery(0)).map_to(shown(scenery(0, (32, 0))))
    assert moved[:2, 2] == pytest.approx((0.1, 0), abs=0.01)


def test_a_tour_keeps_its_places_and_their_zones_over_a_restart(tour, scenery):
    places, later = Places(), Places()
    looks = [(1.5, scenery(number), {}) for number in (0, 1, 2, 1, 0)]
    seen = [places.push(result) for result in tour(*looks)]
    assert seen[15] is None and [where.place for where in seen[14::15]] == [1, 2, 3, 2, 1]
    later.restore(through_json(places.state()))
    *_, where = map(later.push, tour((0.5, scenery(1, (32, -24)), {})))
    assert where.place == 2
    assert where.to_frame(np.array([0.5, 0.5])) == pytest.approx((0.6, 0.4), abs=0.01)


def test_each_of_many_presets_is_known_in_any_order(tour, scenery):
    places, order = Places(), [*range(12), 3, 0, 9, 5]
    seen = map(places.push, tour(*[(0.3, scenery(number), {}) for number in order]))
    assert [where.place - 1 for where in seen if where] == order


def test_places_are_bounded_and_pinned_ones_stay(tour, scenery):
    places = Places(most=3)
    places.pinned.add(1)
    for result in tour(*[(0.3, scenery(number), {}) for number in range(5)]):
        places.push(result)
    assert [number in places for number in range(1, 6)] == [True, False, False, True, True]


def test_views_part_at_cuts_and_zooms_but_not_at_a_restart_in_place(tour, scenery):
    pictures = scenery(0), scenery(0), scenery(0, zoom=1.5), scenery(1)
    places, splitter = Places(), ViewSplitter()
    results = tour(*[(2, picture, {}) for picture in pictures])
    views = dict.fromkeys(splitter.push(result, places.push(result)) for result in results)
    found = [(view.start_s, view.end_s, view.place) for view in views if view]
    assert found == [(0, 3.9, 1), (4, 5.9, 1), (6, 7.9, 2)]


def test_one_like_hot_component_does_not_make_two_scenes_one(scenery):
    def shown(number):
        picture = scenery(number) // 2
        picture[100:140, 140:160] = 255
        return Scene(picture)

    assert shown(0).map_to(shown(1)) is None


def test_a_smooth_zoom_parts_two_views_of_one_place(segmenter, scenery):
    zooms, rng = np.interp(np.arange(105), (30, 60), (1, 2)), np.random.default_rng(0)
    pictures = (
        cv2.add(scenery(0, zoom=zoom), rng.integers(0, 4, (240, 320), "u1")) for zoom in zooms
    )
    results = segmenter.segment(Frame(one, "grey", n / 15) for n, one in enumerate(pictures))
    places, splitter = Places(), ViewSplitter()
    views = dict.fromkeys(splitter.push(result, places.push(result)) for result in results)
    found = [(view.start_s, view.place) for view in views if view]
    assert found == [(0, 1), (pytest.approx(4.2, abs=0.3), 1)]


def test_a_cut_that_is_noticed_late_carries_no_leak_over(tour, result, scenery):
    late = [result(3.0, picture=scenery(1), **LEAK)]
    results = [*tour((3, scenery(0), LEAK)), *late]
    results += tour((12, scenery(1), {}), (3, scenery(0), LEAK), start_s=3.1)
    tracker, _ = tracked(results)
    assert [round(event.end_s) for event in tracker.events] == [18]
