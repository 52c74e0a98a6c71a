"""The default loop's state machine, without images."""

from hypothesis import given
from hypothesis import strategies as st

from zoo.tracking.loop.recognition import Recognition
from zoo.tracking.loop.states import Measurement, Phase, StateMachine
from zoo.tracking.loop.tuning import Tuning

MISS, SAME, NEW = Measurement(), Measurement(0.99, True), Measurement(0.99)
measurements = st.builds(Measurement, st.floats(0, 1), *[st.booleans()] * 4)


def machine():
    return StateMachine(lost_below=0.3, found_above=0.7, sure=0.9, patience=0.25, tuning=Tuning())


def phases(one, *frames):
    return "".join(one.update(frame, 0.1).name[0] for frame in frames)


def test_a_miss_is_an_occlusion_and_then_a_loss():
    assert phases(machine(), SAME, MISS, MISS, MISS, MISS) == "TOOLL"


def test_a_track_continues_on_less_evidence_than_it_resumes_on():
    assert phases(machine(), Measurement(0.4, True), Measurement(0.6), Measurement(0.6), NEW) == "TOOT"


def test_a_lost_subject_needs_one_candidate_for_three_frames():
    assert phases(machine(), *[MISS] * 3, NEW, SAME, NEW, SAME, MISS, NEW, SAME, SAME) == "OOLCCCCLCCT"


def test_a_candidate_out_of_reach_is_never_taken_at_once():
    assert phases(machine(), Measurement(0.99, out_of_reach=True), SAME, SAME) == "CCT"


def test_a_neighbour_in_front_prolongs_an_occlusion_and_an_exit_ends_it():
    assert phases(machine(), *[Measurement(covered=True)] * 16).count("O") == 14
    assert phases(machine(), Measurement(exited=True)) == "L"


def test_nothing_is_learned_until_a_resumed_track_has_lasted():
    one = machine()
    allowed = [(one.update(frame, 0.1), one.may_learn)[1] for frame in (SAME, MISS, NEW, SAME, SAME, SAME)]
    assert allowed == [True, False, False, False, False, True]


@given(st.lists(measurements, max_size=40))
def test_tracking_and_learning_always_have_their_evidence(frames):
    one = machine()
    for frame in frames:
        before = one.phase
        if one.update(frame, 0.1) is Phase.TRACKING:
            unbroken = before is Phase.TRACKING and frame.continues
            assert before is not Phase.LOST and frame.probability >= (0.3 if unbroken else 0.7)
        assert not one.may_learn or (one.phase is Phase.TRACKING and frame.probability >= 0.9)


def test_after_a_crossing_learning_waits_for_the_usual_appearance():
    def pending(identity):
        recognition = Recognition(Tuning())
        for _ in range(50):
            recognition.update(5, False, 0.1)
        recognition.update(0, True, 0.1)
        return sum((recognition.update(identity, False, 0.1), recognition.pending)[1] for _ in range(50))

    assert pending(5) <= 3
    assert 19 <= pending(0) <= 21  # a new view, which is accepted in the end
    assert pending(-5) == 50
