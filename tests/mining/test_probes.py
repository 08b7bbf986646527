"""Planning probe phrases."""

from hypothesis import given
from hypothesis import strategies as st

from sflink_gui.mining.probes import plan_probes

LIBRARIES = ("Asian Digital Libraries", "Digital Libraries Forum", "Nordic Digital Libraries")
SCHOOLS = ("École de Médecine de Lyon", "École de Médecine de Nice")
UNCERTAINTY = dict.fromkeys([*LIBRARIES, *SCHOOLS, "Kew Gardens"], 1.0)


def test_plan_probes_maximizes_coverage_greedily():
    assert plan_probes(UNCERTAINTY, 2) == ["Digital Libraries", "École de Médecine"]


def test_plan_probes_prefers_uncertain_long_forms():
    assert plan_probes(UNCERTAINTY | dict.fromkeys(LIBRARIES, 0.1), 1) == ["École de Médecine"]
    assert plan_probes(dict.fromkeys(UNCERTAINTY, 0.0), 5) == []


def test_plan_probes_skips_previous_probes():
    assert plan_probes(UNCERTAINTY, 1, {"digital libraries"}) == ["École de Médecine"]


names = st.lists(st.sampled_from(["art", "law", "sea", "of"]), max_size=5).map(" ".join)


@given(st.dictionaries(names, st.floats(0.1, 1)), st.integers(0, 9))
def test_plan_probes_returns_shared_phrases_within_limit(uncertainty, max_probe_count):
    probes = plan_probes(uncertainty, max_probe_count)
    assert len(set(probes)) == len(probes) <= max_probe_count
    assert probes == plan_probes(dict(reversed(uncertainty.items())), max_probe_count + 1)[:max_probe_count]
    for probe in probes:
        assert sum(probe in long_form for long_form in uncertainty) > 1
