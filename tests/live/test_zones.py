from thermask.live.zones import Zone, ignored_mask, zone_at


def box(name, left, top, right, bottom, **rest):
    points = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return Zone(name=name, points=points, **rest)


def test_overlapping_ignored_zones_add_up_at_any_size():
    zones = [box("a", 0, 0, 0.5, 0.5, ignore=True), box("b", 0.25, 0, 1, 0.5, ignore=True)]
    for height, width in [(120, 160), (512, 640)]:
        mask = ignored_mask([*zones, box("pump", 0, 0.5, 1, 1)], (height, width))
        assert mask[: height // 2].all()
        assert not mask[height // 2 + 1 :].any()


def test_equipment_zones_hide_nothing():
    assert ignored_mask([box("pump", 0, 0, 1, 1)], (10, 10)) is None


def test_the_smallest_zone_names_the_source():
    zones = [box("skid", 0, 0, 0.8, 1), box("valve", 0.5, 0.1, 0.7, 0.3)]
    assert zone_at(zones, (190, 50), (240, 320)).name == "valve"
    assert zone_at(zones, (50, 190), (240, 320)).name == "skid"
    assert zone_at(zones, (300, 50), (240, 320)) is None
