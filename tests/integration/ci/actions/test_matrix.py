import json

from support import cli, projects
from support.projects import X86_64
from support.runner import outputs_in


def test_the_json_is_also_the_steps_output(tmp_path):
    root, output = projects.write_tiny(tmp_path / "project"), tmp_path / "output"
    shown = cli.run_json("matrix", "--grouped", cwd=root, env={"GITHUB_OUTPUT": str(output)})
    assert shown == [{"name": X86_64, "only": f"*-{X86_64}", "builds": [projects.BUILD]}]
    assert json.loads(outputs_in(output)["groups"]) == shown
