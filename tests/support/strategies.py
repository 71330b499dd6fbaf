"""Hypothesis strategies for malformed JSON."""

from hypothesis import given, settings
from hypothesis import strategies as st

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda children: (
        st.lists(children, max_size=3) | st.dictionaries(st.text("01ab", max_size=2), children, max_size=2)
    ),
    max_leaves=5,
)


def draw_examples(strategy, count):
    """Draw `count` seeded examples, for a test that passes them all to one Godot process."""
    examples = []

    @settings(max_examples=count)
    @given(strategy)
    def store_example(value):
        examples.append(value)

    store_example()
    return examples


@st.composite
def mutate_json(draw, value):
    """A copy of a JSON value, with one part of it replaced or removed."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 7)) == 7:
        return draw(JSON_VALUES)
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 7)) == 7:
        del copy[key]
    else:
        copy[key] = draw(mutate_json(value[key]))
    return copy
