"""A stand-in for this file of rules_cc. Bazel reads its structs by field name, and requires every field."""

def _constructor(type_name, **defaults):
    return lambda *ordered, **named: struct(type_name = type_name, **(defaults | dict(zip(defaults, ordered)) | named))

action_config = _constructor("action_config", action_name = "", enabled = False, tools = [], flag_sets = [], implies = [])
artifact_name_pattern = _constructor("artifact_name_pattern", category_name = "", prefix = "", extension = "")
env_entry = _constructor("env_entry", key = "", value = "", expand_if_available = None)
env_set = _constructor("env_set", actions = [], env_entries = [], with_features = [])
feature = _constructor("feature", name = "", enabled = False, flag_sets = [], env_sets = [], requires = [], implies = [], provides = [])
feature_set = _constructor("feature_set", features = [])
flag_group = _constructor(
    "flag_group",
    flags = [],
    flag_groups = [],
    iterate_over = None,
    expand_if_available = None,
    expand_if_not_available = None,
    expand_if_true = None,
    expand_if_false = None,
    expand_if_equal = None,
)
flag_set = _constructor("flag_set", actions = [], with_features = [], flag_groups = [])
make_variable = _constructor("make_variable", name = "", value = "")
tool = _constructor("tool", path = None, with_features = [], execution_requirements = [], tool = None)
tool_path = _constructor("tool_path", name = "", path = "")
variable_with_value = _constructor("variable_with_value", name = "", value = "")
with_feature_set = _constructor("with_feature_set", features = [], not_features = [])
