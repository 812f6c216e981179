from gauge._native import limited_api, rules_version
from gauge.made import TOOL

__all__ = ["TOOL", "limited_api", "rules_version"]
