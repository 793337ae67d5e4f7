"""Keep-out boxes add up over every source of settings."""

import pytest
from conftest import PROJECT

from rl_robot.config.assignments import as_assignments
from rl_robot.config.loader import load_settings
from rl_robot.config.settings import Settings
from rl_robot.core.errors import InputError
from rl_robot.policies.compatibility import rig_for_policy
from rl_robot.policies.policy_file import read_policy, save_policy
from rl_robot.problems.rig_problem import RigProblem
from rl_robot.runtime.run_folder import RunRequest

STORED_POLICY = PROJECT / "test" / "data" / "stored" / "0.2.0" / "policies" / "mlp.safetensors"


def box(number):
    return {"low": [number, 2, 0], "high": [number + 1, 3, 1]}


def numbers(settings):
    return [each.low[0] for each in settings.rig.keep_out]


@pytest.fixture
def config(tmp_path):
    def write(text="", **keys):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.yaml"
        path.write_text(text or f"rig: {keys}")
        return path

    return write


def test_files_assignments_and_stored_settings_add_up_without_duplicates(config):
    first = config(keep_out=[box(1), box(2)])
    for_ros = config(f"/**: {{ros__parameters: {{rig.keep_out: {[box(3), box(2.0)]}}}}}")
    assignments = [f"rig.keep_out={[box(4)]}", f"rig={{keep_out: {[box(5)]}}}"]
    stored = load_settings([config(keep_out=[box(0)])]).model_dump()
    assert numbers(load_settings([first, for_ros, first], assignments, stored)) == [*range(6)]


def test_a_policys_own_box_reaches_the_limiter(config, tmp_path):
    stored = read_policy(STORED_POLICY)
    problem = RigProblem(stored.rig.changed({"rig.keep_out": [box(1)]}))
    save_policy(tmp_path / "policy", stored.policy, problem, Settings())
    stored = read_policy(tmp_path / "policy")
    settings = load_settings([config(keep_out=[box(2)])], base=stored.settings)
    space = rig_for_policy(stored.rig, settings.task_settings).record.space
    assert space.boxes[: space.box_count, 0, 0].tolist() == [1, 2]


def test_a_run_resumes_with_any_of_its_files_and_no_other_boxes(config, tmp_path):
    files = [
        config(keep_out=[]),
        config(keep_out=[box(1), box(2)]),
        config(keep_out=[box(3)], remove_keep_out=[box(1)]),
    ]
    run, request = tmp_path / "run", RunRequest(files, [], tmp_path / "run")
    with request.hold(request.settings()):
        pass
    for again in ([], files, files[1:]):
        assert numbers(RunRequest(again, [], resume=run).settings()) == [2, 3]
    with pytest.raises(InputError, match="keeps its settings"):
        RunRequest([config(keep_out=[box(4)])], [], resume=run).settings()


def test_taking_boxes_away_is_explicit(config):
    both = config(keep_out=[box(1), box(2)])
    assert numbers(load_settings([both, config(remove_keep_out=[box(1)])])) == [2]
    replacing = {"rig": {"keep_out": [box(3)], "remove_keep_out": "all"}}
    assert numbers(load_settings([both], as_assignments(replacing))) == [3]
    with pytest.warns(UserWarning, match="not among the boxes"):
        assert numbers(load_settings([both, config(remove_keep_out=[box(7)])])) == [1, 2]


def test_an_empty_list_after_boxes_is_refused(config):
    empty = config(keep_out=[])
    with pytest.raises(InputError, match=rf"{empty.name}: rig.keep_out: .*remove_keep_out: all"):
        load_settings([config(keep_out=[box(1)]), empty])


@pytest.mark.parametrize(
    "text",
    [
        f"rig.keep_out: {box(1)}",
        "rig.keep_out:",
        "rig.keep_out: [{low: [0, 0, 0]}]",
        "rig.remove_keep_out: everything",
        "rig.remove_keep_out: [1]",
        f"rig.keep_out: {[box(number) for number in range(2, 18)]}",
    ],
)
def test_a_bad_list_is_refused_by_its_file(config, text):
    bad = config(text)
    with pytest.raises(InputError, match=rf"{bad.name}: rig\.\w*keep_out"):
        load_settings([config(keep_out=[box(1)]), bad])
